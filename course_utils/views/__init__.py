"""The tables, plots and explorer that lessons share. They draw what they are given."""

from course_utils.views.charts import draw_bars, draw_lines, line_plot, mark_predictions
from course_utils.views.charts import needs_log, time_plot
from course_utils.views.explorer import Control, Explorer, Settings
from course_utils.views.lanes import bank_picture, bytes_used, describe_banks, describe_sectors
from course_utils.views.lanes import draw_banks, draw_boxes, draw_sectors, plural, sector_picture
from course_utils.views.limits import limit_plot
from course_utils.views.performance import Counted, draw_roof, named_reports, roofline, traffic_plot
from course_utils.views.products import draw_product, load_map, parameter_names, times_touched
from course_utils.views.style import Picture, times_line
from course_utils.views.tables import Table, compare, counter_table, table
