"""Edits that a learner might make to each lesson: (old text, new text), wherever it stands."""

HALF_N = [("N = 4096", "N = 2048")]
SWAPPED_PRODUCT = [("tile_a[y, k] * tile_b[k, x]", "tile_b[k, x] * tile_a[y, k]")]
SWAPPED_SUM = [("c[i] = a[i] + b[i]", "c[i] = b[i] + a[i]")]

EDITS = {
    "00-size": [("big = 2**25", "big = 2**22"), ("n, threads = 150, 64", "n, threads = 99, 32")],
    "00-kernel": [*SWAPPED_SUM, ("range(20)", "range(200)")],
    "01-size": [("N = 100_000", "N = 50_000"), ("MOST = 30_000_000", "MOST = 20_000_000")],
    "01-kernel": SWAPPED_SUM,
    "02-size": [("N = 8000", "N = 3000"), ("(32, 128, 256, 1024)", "(64, 512)")],
    "02-kernel": SWAPPED_SUM,
    "03-size": [("side = 4096", "side = 1000"), ("matrices(6, 4, 8)", "matrices(5, 3, 7)")],
    "03-kernel": [("total = float32(0)", "total = 0.0")],
    "04-size": [("side = 4096", "side = 2048"), ("for t in (8, 16, 32)", "for t in (16, 32)")],
    "04-kernel": SWAPPED_PRODUCT,
    "05-size": [
        ("random_floats(30_000, 50)", "random_floats(15_000, 50)"),
        ("3200", "1600"),
        ("2048", "1024"),
        ("(512, 512, 512)", "(256, 256, 256)"),
    ],
    "05-kernel": SWAPPED_PRODUCT,
    "06-size": HALF_N,
    "06-kernel": [("tile_a[y, k] * tile_b[place(k, x)]", "tile_b[place(k, x)] * tile_a[y, k]")],
    "07-size": [
        *HALF_N,
        ("run_blocked(128, 128, 8, 8)", "run_blocked(64, 128, 8, 4)"),
        ("run_blocked(32, 32, 4, 4)", "run_blocked(32, 32, 2, 4)"),
    ],
    "07-kernel": [("from_a[i] * from_b[j]", "from_b[j] * from_a[i]")],
    "08-size": [*HALF_N, ("BIG = Tile(128, 256, 8, 16)", "BIG = Tile(128, 128, 8, 8, resident=2)")],
    "08-kernel": [("j = len(from_b) - 1 - step if i % 2 else step", "j = step")],
    "09-size": [("random_floats(8000, 8000)", "random_floats(3000, 5000)")],
    "09-kernel": [
        ("row < a.shape[0] and col < a.shape[1]", "col < a.shape[1] and row < a.shape[0]"),
        ("cuda.atomic.add(out, 0, a[i])", "cuda.atomic.add(out, 0, a[i] * float32(1))"),
    ],
}
