"""Each role gives CPython's result in batches, and is named in the report."""

import pytest

from runner.planner import planning
from tests.harness import same_as_python
from tests.teams import in_place

PROGRAMS = {
    "reduction": """
        total, mixed, most, odd = 5, 0, -1, False
        for i in range(-3000, 3000):
            total -= i % 7
            mixed ^= i * 31
            most = max(most, i * 7919 % 1009)
            if i % 3:
                total += 2
                odd = odd != (i % 5 == 0)
    """,
    "private": """
        for i in range(5000):
            x = i * 0.5
            if i % 977 == 3:
                rare = (i, x)
    """,
    "float sum": """
        rising, hovering, tying = 0, 0.0, 2.0**53
        for i in range(300_000):
            rising += 1 / (i + 1)
            hovering -= (i % 7 - 3) * 0.1
            tying += float(i % 4)
    """,
    "best so far": """
        import math
        best, at, low = -math.inf, -1, 9.0
        for i in range(6000):
            x = math.nan if i % 11 == 0 else float(i * 37 % 101)
            if x > best:
                best, at = x, i
            low = min(low, -0.0 if i > 4000 else 0.0)
    """,
    "append": """
        pairs = [(-1, 0.5)]
        for i in range(700):
            for j in range(i % 9):
                if (i + j) % 4 == 0:
                    pairs.append((i, j / 3))
            pairs.append((-i, 0.0))
    """,
    "filter": """
        seen, first, order = {5}, {}, []
        for i in range(9000):
            key = i * i % 613 * 1_000_003
            if key not in seen:
                seen.add(key)
                order.append(i)
            if (i % 7, i % 5 * -0.5) in first:
                continue
            first[i % 7, i % 5 * -0.5] = i
    """,
    "cell sum": """
        counts, sums, by_key = [0] * 16, [0.0] * 16, {}
        for i in range(9000):
            cell = (i * i + i // 7) % 16
            counts[cell] += 1
            sums[cell] += 1 / (i + 1)
            by_key[cell * 3] = by_key.get(cell * 3, 0.0) + i * 0.1
    """,
    "position": """
        totals, counts = {-1: 0.5}, {}
        for i in range(9000):
            key = i * i % 1013 * 1_000_003
            if key in totals:
                totals[key] += 1 / (i + 1)
            else:
                totals[key] = 0.25
            counts[i * 7 % 811] = counts.get(i * 7 % 811, 0) + 1
    """,
    "store": """
        cells = [float(i) for i in range(8000)]
        for i in range(4000):
            source = 4000 + i * 7 % 4000 if i != 2500 else 2497 * 13 % 4000
            cells[i * 13 % 4000] = cells[source] * 0.5 + i
    """,
    "recurrence": """
        state, hits = 42, 0
        rates = {k * 3: k / 7 for k in range(300)}
        for _ in range(9000):
            state = state * 48271 % 2147483647
            if state % 1000 in rates:
                hits += rates[state % 1000] > 11.5
    """,
    "queue": """
        edges = [[(n * 31 + k * k * 79) % 5003 for k in range(n % 9 + 1)] for n in range(5003)]
        depth, queue = {1: 0}, [1]
        for node in queue:
            for onward in edges[node]:
                if onward not in depth:
                    depth[onward] = depth[node] + 1
                    queue.append(onward)
    """,
}


@pytest.mark.parametrize("batch_rounds", [None, 37])
@pytest.mark.parametrize("role", PROGRAMS)
def test_role(role, batch_rounds):
    loops = same_as_python(PROGRAMS[role], batch_rounds=batch_rounds, workers=3)
    assert role in {name for _, name in loops.roles}
    assert loops.rounds("batched") > 0.9 * sum(map(loops.rounds, ("batched", "scalar", "python")))


@pytest.mark.parametrize("batch_rounds", [None, 1001])
def test_the_round_whose_cell_overflows_is_found_among_the_records(batch_rounds):
    loops = same_as_python(
        """
        import numpy as np
        sums, counts = np.full(16, 2**63 - 9000), np.zeros(16)
        for i in range(50_000):
            sums[i * i % 16] += 1
            counts[i * i % 16] += 0.5
        """,
        batch_rounds=batch_rounds,
    )
    assert loops[4]["rounds"]["batched"] > 49_980


@pytest.mark.parametrize(
    ("statement", "words"),
    [("total += i * 0.5", 0), ("cells[i * i % 7] += 1", 1), ("cells[i % 5] += 1 / (i + 1)", 2)],
)
def test_a_plan_knows_what_each_round_would_send_from_a_cluster(statement, words, monkeypatch):
    plans, make_plan = [], planning.make_plan
    monkeypatch.setattr(planning, "make_plan", lambda *a: plans.append(make_plan(*a)) or plans[-1])
    setting = "import numpy as np\ntotal, cells = 0.0, np.zeros(7)\n"
    same_as_python(f"{setting}for i in range(900):\n    {statement}")
    assert plans[-1].batching.words == words


def test_a_record_may_have_nothing_to_tell():
    loops = same_as_python("""
        out = []
        for i in range(3000):
            if i * i % 7 == 2:
                out.append(1)
    """)
    assert loops[3]["rounds"]["batched"] == 3000


def test_a_sum_of_ints_outgrows_64_bits_without_leaving_the_batches():
    loops = same_as_python("""
        total = 10**30
        for i in range(2_000_000, 2_050_000):
            total += i * i * i
    """)
    assert loops.native_share > 0.99


@pytest.mark.parametrize(("rooms", "least_in_lanes"), [("900, w - 1, -1", 0.99), ("w, 901", 0.5)])
def test_stores_run_in_lanes_as_far_as_their_distance_allows(rooms, least_in_lanes):
    loops = same_as_python(f"""
        best = [0] * 901
        for w in range(1, 40):
            for room in range({rooms}):
                best[room] = max(best[room], best[room - w] + w * w % 17)
    """)
    assert loops[4]["rounds"]["batched"] > least_in_lanes * sum(901 - w for w in range(1, 40))


def test_overlapping_views_and_shared_rows_are_found_on_entry():
    loops = same_as_python("""
        import numpy as np
        def smooth(source, target):
            for i in range(1, len(source) - 1):
                target[i] = (source[i - 1] + source[i + 1]) * 0.5
        a, b = np.arange(500.0) ** 2, np.zeros(500)
        smooth(a, b)
        smooth(b[:-9], b[9:])
        smooth(a[::-1], a)
        grid = [[0] * 50] * 50
        for row in range(50):
            for column in range(50):
                grid[row][column] += row ^ column
    """)
    assert loops.native_share == 1


def test_containers_made_in_a_round_are_its_own_and_the_last_are_kept():
    loops = same_as_python("""
        sizes = []
        for n in range(1, 400):
            seen, path = {n: 0}, [n]
            for x in path:
                if x * 3 % 211 not in seen:
                    seen[x * 3 % 211] = len(path) // (n - 350)
                    path.append(x * 3 % 211)
            sizes.append(len(seen))
    """)
    assert loops[3]["rounds"] == {"batched": 349, "scalar": 0, "python": 1}


@pytest.mark.parametrize("columns", ["40", "39, -1, -1", "k + 1, 40"])
def test_lanes_part_at_a_cell_that_every_round_reads_and_one_stores(columns):
    loops = same_as_python(f"""
        import numpy as np
        d = np.arange(1600).reshape(40, 40) * 7919 % 101
        for k in range(12):
            for i in range(40):
                for j in range({columns}):
                    d[i, j] = (d[i, k] + d[k, j] + 1) % 1009
    """)
    assert loops[6]["rounds"]["batched"] > 0.9 * 12 * 40 * 28


@pytest.mark.parametrize("rows", [30, 31])
def test_a_product_that_adds_into_its_cells_is_batched(rows):
    loops = same_as_python(f"""
        import numpy as np
        a, c = np.arange(900.0).reshape(30, 30) / 7, np.ones((30, 30))
        for i in range({rows}):
            for j in range(30):
                for k in range(i % 17):
                    c[i, j] += a[i, k] * a[k, j]
    """)
    assert loops[4]["rounds"]["batched"] == 30


def test_the_report_has_the_users_variables_and_none_of_the_planners():
    loops = same_as_python("""
        rooms_assigned = 0
        for i in range(5000):
            rooms_assigned += i % 3
            if i % 977 == 3:
                rare = 0.5 * i
    """)
    assert loops.roles == {("rooms_assigned", "reduction"), ("rare", "private"), ("i", "private")}


def test_scalar_code_that_runs_both_arms_overflows_only_in_the_one_taken(monkeypatch):
    in_place(monkeypatch)
    source = """
        def main(cells, run, best):
            for i in range(1, len(cells)):
                if cells[i] == cells[i - 1]:
                    run += 1
                    if run > best:
                        best = run
                else:
                    run = 2**63 - 1
            return run, best
        found = main([0] * 9 + [i % 3 for i in range(3000)] + [1] * 3, 0, 0)
    """
    assert same_as_python(source, lanes=1).rounds("scalar") == 3009
