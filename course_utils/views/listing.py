"""A report shown as the kernel's source, with the counts beside each access."""

from collections.abc import Iterator
from html import escape

from course_utils import units
from course_utils.tracer import Access, Report
from course_utils.views.style import colour_of

_WHOLE_UP_TO = 32  # lines; a longer listing leaves out the lines that touch no memory
_HEADER = "line", "source", "access", "requests", "each costs", "requested"
_CELL = "text-align: {}; padding: 1px 8px; vertical-align: top"
_SHADE = "background-color: rgba(128, 128, 128, 0.16)"


def listing_text(report: Report) -> str:
    lines = [_heading(report)]
    for number, source, accesses in _lines(report):
        lines.append(f"{number:>4}  {source}".rstrip())
        for access in accesses:
            what, requests, cost, size = _counts(access)
            lines.append(f"        ^ {access.text}: {what}, {requests} requests of {cost}, {size}")
    return "\n".join([*lines, *_totals(report), *_warnings(report)])


def listing_html(report: Report) -> str:
    """Each line of source across the whole table, and under it a row for each of its accesses."""

    def cell(html: str, align: str = "right", tag: str = "td", span: int = 1) -> str:
        return f'<{tag} colspan="{span}" style="{_CELL.format(align)}">{html}</{tag}>'

    def code(source: str) -> str:
        return (
            f'<span style="font-family: monospace; white-space: pre-wrap">{escape(source)}</span>'
        )

    def counts(access: Access, indent: str) -> str:
        what, *numbers = map(escape, _counts(access))
        mark = f'<span style="color: {colour_of(access.array)}">■</span>'
        label = cell(f"{code(indent)}{mark} <b>{code(access.text)}</b>", "left")
        return cell("") + label + cell(what, "left") + "".join(map(cell, numbers))

    header = (cell(h, "left" if h in _HEADER[1:3] else "right", "th") for h in _HEADER)
    rows = []
    for number, source, accesses in _lines(report):
        line = cell(number) + cell(code(source), "left", span=len(_HEADER) - 1)
        rows.append(f'<tr style="background-color: transparent">{line}</tr>')
        indent = source[: len(source) - len(source.lstrip())]
        rows += [f'<tr style="{_SHADE}">{counts(access, indent)}</tr>' for access in accesses]
    body = "\n".join(rows)
    notes = [*map(escape, _totals(report)), *(f"⚠ {escape(w)}" for w in _warnings(report))]
    return (
        f"<div><b>{escape(_heading(report))}</b></div>"
        '<table style="margin: 4px 0; table-layout: auto">'
        f"<thead><tr>{''.join(header)}</tr></thead>"
        f"<tbody>\n{body}</tbody></table>"
        + "".join(f'<div style="white-space: pre-wrap">{note}</div>' for note in notes)
    )


def _heading(report: Report) -> str:
    def shape(sizes: tuple[int, ...]) -> str:
        return "×".join(map(str, sizes)).removesuffix("×1").removesuffix("×1")

    how = f"estimated from {report.blocks_run} sampled blocks" if report.estimated else "counted"
    blocks = "block" if report.grid == (1, 1, 1) else "blocks"
    threads = "thread" if report.block == (1, 1, 1) else "threads"
    return (
        f"{report.kernel}: {shape(report.grid)} {blocks} of {shape(report.block)} {threads}, {how}"
    )


def _lines(report: Report) -> Iterator[tuple[str, str, list[Access]]]:
    whole = sum(len(listing.lines) for listing in report.listings) <= _WHOLE_UP_TO
    for listing in report.listings:
        mine = [access for access in report.accesses if access.function == listing.function]
        indent = len(listing.lines[0]) - len(listing.lines[0].lstrip())
        skipping = False
        for number, line in enumerate(listing.lines, listing.first_line):
            here = [access for access in mine if access.line == number]
            source = line[indent:]
            if source.startswith("@") or not (whole or mine):
                continue
            if whole or here or source.lstrip().startswith(("def ", "for ", "while ")):
                yield str(number), source, here
                skipping = False
            elif not skipping:
                yield "", "    ⋮", []
                skipping = True


def _counts(access: Access) -> tuple[str, str, str, str]:
    what = access.action if access.space == "global" else f"{access.space} {access.action}"
    if access.merged:
        what += f", merged to {access.width} B"
    cost, unit = (
        (access.sectors, "sector") if access.space == "global" else (access.wavefronts, "wavefront")
    )
    each = f"{cost / max(access.requests, 1):.3g}"
    costs = f"{each} {unit}{'s' * (each != '1')}" if cost else units.UNKNOWN
    return what, units.count(access.requests), costs, units.size(access.bytes)


def _totals(report: Report) -> Iterator[str]:
    yield (
        f"Global memory: {units.size(report.requested_bytes)} requested, "
        f"{units.size(report.sector_bytes)} in sectors, "
        f"{units.size(report.compulsory_bytes)} compulsory."
    )
    if report.select("shared"):
        wavefronts, conflicts = (report.total(n, "shared") for n in ("wavefronts", "conflicts"))
        yield (
            f"Shared memory: {units.size(report.shared_bytes_per_block)} a block, "
            f"{units.count(wavefronts)} wavefronts, "
            f"{units.count(conflicts)} of them from bank conflicts."
        )
    yield (
        f"Arithmetic: {units.count(report.flops)} FLOPs, "
        f"{units.figures(report.intensity)} for each byte requested."
    )


def _warnings(report: Report) -> list[str]:
    return [f"Warning ({warning.kind}): {warning.message}" for warning in report.warnings]
