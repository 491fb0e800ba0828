"""Code for simple statements, branches and loops."""

import ast
import sys

from runner.managed.compiler import syntax
from runner.managed.compiler.arithmetic import branch, operate
from runner.managed.compiler.conversions import converted
from runner.managed.compiler.emitter import Exit, UnitEmitter, emits
from runner.managed.compiler.expressions import closure
from runner.managed.compiler.invocations import Arguments, call_any
from runner.managed.compiler.loops import cursor_for
from runner.managed.compiler.operands import NONE, Operand
from runner.managed.compiler.targets import assign, get_attribute, set_attribute
from runner.managed.compiler.variables import Known
from runner.managed.compiler.world import LeftOut
from runner.managed.compiler.yields import statement_value
from runner.managed.leg import ITSELF
from runner.managed.runtime import control, subscripts


@emits(ast.Pass, ast.Global, ast.Nonlocal)
def _nothing(e: UnitEmitter, node: ast.stmt) -> None:
    pass


@emits(ast.Expr)
def _expression(e: UnitEmitter, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        statement_value(e, node.value, is_used=False)


@emits(ast.Assign)
def _assign(e: UnitEmitter, node: ast.Assign) -> None:
    value = converted(e, node) or statement_value(e, node.value)
    if len(node.targets) > 1 and value.parts is not None:
        value = Operand(e.word(value))
    for target in node.targets:
        assign(e, target, value)


@emits(ast.AnnAssign)
def _annotated(e: UnitEmitter, node: ast.AnnAssign) -> None:
    if e.unit.number < 0 and not (
        isinstance(node.target, ast.Name) and e.world.knows("local", node.target.id)
    ):
        raise LeftOut("an annotation that Python keeps")
    if node.value:
        assign(e, node.target, statement_value(e, node.value))


@emits(ast.AugAssign)
def _augmented(e: UnitEmitter, node: ast.AugAssign) -> None:
    def changed(before: Operand) -> Operand:
        return operate(e, node.op, before, e.value(node.value), node)

    match node.target:
        case ast.Name(name):
            variable = e.variable(name, to_assign=True)
            e.write(variable, changed(e.read(variable)))
        case ast.Attribute(inner, name) as target:
            owner = e.as_word(e.value(inner))
            set_attribute(
                e, target, owner, changed(get_attribute(e, owner, e.attribute_name(name)))
            )
        case ast.Subscript(inner, index):
            container, key = e.word_of(inner), e.word_of(index)
            result = changed(Operand(e.call(subscripts.item_of, container, key)))
            e.call(subscripts.set_item, container, key, result)


@emits(ast.Delete)
def _delete(e: UnitEmitter, node: ast.Delete) -> None:
    for target in node.targets:
        match target:
            case ast.Subscript(container, key):
                e.call(subscripts.delete_item, e.word_of(container), e.word_of(key))
            case ast.Name(name):
                if e.unit.number < 0 and e.world.knows("local", name):
                    raise LeftOut("`del` of a variable of the loop's function")
                e.read(variable := e.variable(name, to_assign=True))
                e.write(variable, Operand("0"))
            case _:
                raise LeftOut(f"`del {ast.unparse(target)}`")


@emits(ast.FunctionDef)
def _definition(e: UnitEmitter, node: ast.FunctionDef) -> None:
    """Annotations are not evaluated, so a function that has any cannot go back to Python."""
    decorators = [e.word_of(decorator) for decorator in node.decorator_list]
    value = Operand(closure(e, node)[1])
    for decorator in reversed(decorators):
        value = call_any(e, decorator, Arguments([value], {}))
    e.write(e.variable(node.name, to_assign=True), value)


@emits(ast.Return)
def _return(e: UnitEmitter, node: ast.Return) -> None:
    value = statement_value(e, node.value) if node.value else NONE
    if value.seems_real:
        e.world.learn("gives floats", e.unit.key)
    word = e.word(value)
    if any(way.cleanup for way in e.exits):
        e.store(held := e.slot(), word)
        e.leave(0)
        word = e.load(held)
    else:
        e.leave(0)
    e.on_return(Operand(word))


@emits(ast.Break, ast.Continue)
def _jump(e: UnitEmitter, node: ast.Break | ast.Continue) -> None:
    depth = max(at for at, way in enumerate(e.exits) if way.breaks_to)
    e.leave(depth + 1)
    way = e.exits[depth]
    e.text.jump((way.breaks_to if isinstance(node, ast.Break) else way.continues_at) or "")


@emits(ast.If)
def _if(e: UnitEmitter, node: ast.If) -> None:
    if not e.unit.is_users and (known := e.known(node.test)) and type(known.value) is bool:
        e.block(node.body if known.value else node.orelse)
        return
    text, labels, after, endings = e.text, (e.text.label(), e.text.label()), e.text.label(), []
    branch(e, node.test, *labels)
    for label, body in zip(labels, (node.body, node.orelse), strict=True):
        text.begin(label)
        with e.perhaps():
            e.block(body)
            endings += [e.bound] if text.is_open else []
        text.jump(after)
    if endings:
        text.begin(after)
        e.bound = set.intersection(*endings)
        e.is_certain &= len(endings) > 1


@emits(ast.While, ast.For)
def _loop(e: UnitEmitter, node: ast.While | ast.For) -> None:
    text, head, ended, after = e.text, e.text.label(), e.text.label(), e.text.label()
    cursor = cursor_for(e, node) if isinstance(node, ast.For) else None
    text.begin(head)
    e.call(control.poll)
    with e.repeated():
        if isinstance(node, ast.While):
            branch(e, node.test, inside := text.label(), ended)
            text.begin(inside)
        elif cursor:
            assign(e, node.target, cursor(ended))
        e.exits.append(Exit(after, head))
        e.block(node.body)
        e.exits.pop()
    text.jump(head)
    text.begin(ended)
    with e.perhaps():
        e.block(node.orelse)
    text.begin(after)


@emits(ast.Import, ast.ImportFrom)
def _import(e: UnitEmitter, node: ast.Import | ast.ImportFrom) -> None:
    """Of a module that is loaded already. The host checks that it still is."""
    body = syntax.body_of(e.unit.node)
    for alias in node.names:
        is_whole = isinstance(node, ast.Import)
        module = (
            alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
        )
        name, namespace = (
            alias.asname or alias.name,
            getattr(sys.modules.get(module), "__dict__", {}),
        )
        parts = list(syntax.in_frame(body))
        is_reassigned = any(
            isinstance(p, ast.Name) and p.id == name and not isinstance(p.ctx, ast.Load)
            for p in parts
        )
        if is_reassigned or not (namespace and e.local(name) and node in body):
            raise LeftOut("this `import`")
        if not is_whole and (alias.name not in namespace or e.is_assigned(namespace, alias.name)):
            raise LeftOut("this `import`")
        known = (
            Known(sys.modules[module], namespace, ITSELF)
            if is_whole
            else Known(namespace[alias.name], namespace, alias.name)
        )
        e.write(variable := e.variable(name, to_assign=True), e.known_value(known))
        variable.imported = known
