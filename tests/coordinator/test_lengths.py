"""A container of which the script will ask only the length is not written back."""

import pytest

from runner.marshal.containers import _EntriesCodec
from tests.harness import same_as_python


@pytest.fixture
def written_back(monkeypatch):
    """The classes of the containers that were."""
    found, write_back = [], _EntriesCodec.write_back

    def watched(codec, decoder, group, wanted, space):
        found.extend(type(group.containers[at]) for at in wanted)
        write_back(codec, decoder, group, wanted, space)

    monkeypatch.setattr(_EntriesCodec, "write_back", watched)
    return found


def searching(before="", after="return len(queue), len(seen)", top=""):
    return f"""
        {top}
        def search(n):
            queue, seen, head = [1], {{1}}, 0
            {before}
            while head < len(queue):
                for node in (queue[head] * 2 % n, queue[head] * 3 % n):
                    if node not in seen:
                        seen.add(node)
                        queue.append(node)
                head += 1
            {after}
        found = search(1009)
    """


@pytest.mark.parametrize(
    ("parts", "classes"),
    [
        ({}, set()),
        ({"after": "return head"}, set()),
        ({"after": "return len(seen), queue[-1]"}, {list}),
        ({"before": "also = seen", "after": "return len(seen), len(queue), 5 in also"}, {set}),
        ({"before": "size = lambda: len(queue)", "after": "return size()"}, {list}),
        (
            {"top": "import weakref", "before": "ref = weakref.ref(seen)"}
            | {"after": "return len(seen), len(ref())"},
            {set},
        ),
        (
            {
                "top": "def rebind(): global len; len = str",
                "after": "rebind(); return len(queue), len(seen)",
            },
            {list, set},
        ),
        ({"top": "import builtins"}, {list, set}),
    ],
    ids=["len", "the test", "an item", "an alias", "a cell", "weakly", "another len", "builtins"],
)
def test_only_what_can_be_read_is_written_back(parts, classes, written_back):
    assert same_as_python(searching(**parts), lanes=1).native_share > 0.99
    assert set(written_back) == classes


@pytest.mark.parametrize(
    ("first", "change"),
    [
        ("[]", "kept.append((i, i))"),
        ("[7, 8]", "kept.append(i)"),
        ("{3: 4}", "kept[i % 37] = i"),
        ("[0] * 500", "kept.pop()"),
    ],
)
def test_the_length_is_right_after_each_entry(first, change):
    same_as_python(
        f"""
        def job(n):
            kept = {first}
            for i in range(200):
                {change}
                if i == n:
                    print(len(kept))
                    break
            return len(kept)
        found = job(-1), job(150)
        """,
        lanes=1,
    )
