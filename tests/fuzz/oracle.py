"""What a program should do: plain CPython, with a counter put in each loop if it has a budget."""

import ast

from runner import BudgetExceeded
from tests.harness import FILE, outcome_of

_COUNTER = """
def __spend():
    global __left
    if __left == 0:
        raise __exceeded
    __left -= 1
def __counted(items):
    return map(lambda item: __spend() or item, items)
"""


def _call(name, place, *arguments):
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), place)


def expected(source, max_rounds):
    tree, counter = ast.parse(source), {"__left": max_rounds}
    if max_rounds is not None:
        message = f"the script has used up its {max_rounds} rounds (--max-rounds)"
        counter["__exceeded"] = BudgetExceeded(message)
        exec(_COUNTER, counter)
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For | ast.comprehension):
                node.iter = _call("__counted", node.iter, node.iter)
            elif isinstance(node, ast.While):
                node.body.insert(0, ast.copy_location(ast.Expr(_call("__spend", node)), node))
    return outcome_of(compile(ast.fix_missing_locations(tree), FILE, "exec"), counter)
