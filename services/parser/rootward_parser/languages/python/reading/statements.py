"""Follows statements, so that each use of a name sees the assignments that can reach it."""

from collections.abc import Callable

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import UNKNOWN, Op
from rootward_parser.languages.python.reading import targets
from rootward_parser.languages.python.reading.code import Code, Loop
from rootward_parser.languages.python.reading.conditions import condition
from rootward_parser.languages.python.reading.definitions import define
from rootward_parser.languages.python.reading.expressions import assignment, call, value
from rootward_parser.languages.python.reading.hints import hint
from rootward_parser.languages.python.reading.nodes import MAX_DEPTH, children, line_of


def block(code: Code, node: Node | None) -> None:
    if node is None:
        return
    if code.depth > MAX_DEPTH:
        code.postponed.append(node)
        return
    code.depth += 1
    for child in node.named_children:
        _READERS.get(child.type, value)(code, child)
    code.depth -= 1


def statement(code: Code, node: Node) -> None:
    _READERS.get(node.type, value)(code, node)


def _nothing(code: Code, node: Node) -> None:
    return


def _if(code: Code, node: Node) -> None:
    ends = []
    for clause in (node, *node.children_by_field_name("alternative")):
        if clause.type == "else_clause":
            block(code, clause.child_by_field_name("body"))
            break
        holds, fails = condition(code, clause.child_by_field_name("condition"), value)
        before = code.bindings
        code.bindings, code.reachable = before | holds, True
        block(code, clause.child_by_field_name("consequence"))
        ends += code.ends()
        before.update(fails)
        code.bindings, code.reachable = before, True
    code.merge(ends + code.ends())


def _loop(code: Code, node: Node) -> None:
    item = UNKNOWN
    if node.type == "for_statement":
        item = targets.iterate(code, value(code, node.child_by_field_name("right")), node)
    is_outermost = code.loop is None
    loop = code.loop = code.loop or Loop(len(code.ops) - (item >= 0))
    outer_exits, loop.exits = loop.exits, []
    holds, _ = condition(code, node.child_by_field_name("condition"), value)
    before = code.bindings
    code.bindings = before | holds
    target = node.child_by_field_name("left")
    if target is not None:
        _assign_local(code, target, item)
    block(code, node.child_by_field_name("body"))
    exits, loop.exits = loop.exits, outer_exits
    if is_outermost:
        code.close_loop(loop)
    code.merge([before, *code.ends()])
    block(code, node.child_by_field_name("alternative"))
    code.merge(code.ends() + exits)


def _assign_local(code: Code, target: Node, index: int) -> None:
    """The targets of `for`, `except` and `case` are not worth a symbol, even in a module."""
    was_function, code.is_function = code.is_function, True
    targets.assign(code, target, index, target, value)
    code.is_function = was_function


def _leave_turn(code: Code, node: Node) -> None:
    if code.loop is not None and code.reachable:
        code.loop.exits.append(dict(code.bindings))
    code.reachable = False


def _try(code: Code, node: Node) -> None:
    before = dict(code.bindings)
    block(code, node.child_by_field_name("body"))
    finished, is_reachable = code.bindings, code.reachable
    code.merge([before, finished])
    interrupted = code.bindings
    clauses = node.named_children
    ends = []
    for clause in clauses:
        if clause.type in ("except_clause", "except_group_clause"):
            code.branch(interrupted)
            _handler(code, clause)
            ends += code.ends()
    code.bindings, code.reachable = finished, is_reachable
    for clause in clauses:
        if clause.type == "else_clause":
            block(code, clause)
    code.merge(code.ends() + ends)
    if clauses and clauses[-1].type == "finally_clause":
        is_reachable, code.reachable = code.reachable, True
        block(code, clauses[-1])
        code.reachable &= is_reachable


def _handler(code: Code, clause: Node) -> None:
    for part in children(clause):
        if part.type == "as_pattern":
            caught = code.add(ops.NARROW, (UNKNOWN, value(code, part.named_children[0])))
            _assign_local(code, part.named_children[-1], caught)
        else:
            statement(code, part)


def _with(code: Code, node: Node) -> None:
    manner = "a" if code.source.startswith(b"async", node.start_byte) else ""
    for clause in node.named_children:
        if clause.type != "with_clause":
            continue
        for item in children(clause):
            manager, target = item.child_by_field_name("value"), None
            if manager is not None and manager.type == "parenthesized_expression":
                manager = next(iter(children(manager)), None)
            if manager is not None and manager.type == "as_pattern":
                manager, target = manager.named_children[0], manager.named_children[-1]
            entered = code.add(ops.ENTER, (value(code, manager),), manner, line_of(item))
            targets.assign(code, target, entered, item, value)
    block(code, node.child_by_field_name("body"))
    # The manager may swallow what the block raises.
    code.reachable = True


def _match(code: Code, node: Node) -> None:
    subjects = node.children_by_field_name("subject")
    subject = code.join([value(code, part) for part in subjects])
    name = code.text(subjects[0]) if len(subjects) == 1 else ""
    before = code.bindings
    ends = [before]
    body = node.child_by_field_name("body")
    for case in children(body) if body else ():
        code.branch(before)
        for part in children(case):
            if part.type == "case_pattern":
                matched = _case_pattern(code, part, subject)
                if matched != subject and code.is_function and name in before:
                    code.bindings[name] = matched
            elif part.type == "if_clause":
                code.bindings.update(condition(code, part.named_children[-1], value)[0])
            else:
                statement(code, part)
        ends += code.ends()
    code.merge(ends)


def _case_pattern(code: Code, pattern: Node, subject: int) -> int:
    """Bind what a pattern captures. Returns the subject as the pattern narrows it."""
    narrowed = []
    pending = [(pattern, subject)]
    while pending:
        node, matched = pending.pop()
        parts = children(node)
        if node.type == "identifier" or (node.type == "dotted_name" and len(parts) == 1):
            code.bind(code.text(node), matched)
        elif node.type == "dotted_name":
            hint(code, node)
        elif node.type == "class_pattern":
            code.has_narrowed = True
            instance = code.add(ops.NARROW, (matched, hint(code, parts[0])))
            narrowed += [instance] if matched == subject else []
            for part in parts[1:]:
                is_named = any(child.type == "keyword_pattern" for child in part.named_children)
                pending.append((part, instance if is_named else UNKNOWN))
        elif node.type == "keyword_pattern":
            field = code.attribute(matched, code.text(parts[0]), line_of(node))
            pending += [(part, field) for part in parts[1:]]
        elif node.type == "as_pattern":
            inner = parts[0].named_children
            if inner and inner[0].type == "class_pattern":
                cls = hint(code, inner[0].named_children[0])
                code.bind(code.text(parts[-1]), code.add(ops.NARROW, (matched, cls)))
                parts.pop()
            pending += [(part, matched) for part in parts]
        elif node.type in ("case_pattern", "union_pattern"):
            pending += [(part, matched) for part in parts]
        elif node.type != "string":
            pending += [(part, UNKNOWN) for part in parts]
    return code.join(narrowed or [subject])


def _return(code: Code, node: Node) -> None:
    code.scope.returns += [value(code, child) for child in children(node)]
    code.reachable = False


def _raise(code: Code, node: Node) -> None:
    raised = [value(code, child) for child in children(node)]
    if raised and raised[0] >= 0 and code.kind_of(raised[0]) != ops.CALL:
        code.add(ops.RAISE, (raised[0],), "", line_of(node))
    code.reachable = False


def _assert(code: Code, node: Node) -> None:
    for part in children(node):
        holds, _ = condition(code, part, value)
        code.bindings.update(holds)


def _delete(code: Code, node: Node) -> None:
    for listed in children(node):
        for target in children(listed) if listed.type == "expression_list" else [listed]:
            if target.type == "attribute":
                owner = value(code, target.child_by_field_name("object"))
                name = code.text(target.named_children[-1]) + ops.DELETER
                code.add(ops.STORE, (owner, UNKNOWN), name, line_of(target))
            elif target.type == "subscript":
                parts = [value(code, part) for part in children(target)]
                code.operator("delitem", (parts[0],), line_of(target))


def _global(code: Code, node: Node) -> None:
    if code.parent is not None:
        code.outer_names.update({code.text(name): code.text(name) for name in children(node)})


def _nonlocal(code: Code, node: Node) -> None:
    for name in map(code.text, children(node)):
        if owner := code.enclosing(name):
            code.outer_names[name] = owner.capture(name)


def _imported(code: Code, node: Node) -> list[tuple[str, str, int]]:
    """Each imported name, with its alias if it has one, and its line."""
    found = []
    for name in node.children_by_field_name("name"):
        if name.type == "aliased_import":
            parts = name.named_children
            found.append((code.text(parts[0]), code.text(parts[-1]), line_of(name)))
        else:
            found.append((code.text(name), "", line_of(name)))
    return found


def _import(code: Code, node: Node) -> None:
    for module, alias, line in _imported(code, node):
        if alias or "." not in module:
            code.bind(alias or module, code.add(ops.IMPORT, (), module, line))
        else:
            code.add(ops.LOAD_MODULE, (), module, line)
            package = module.partition(".")[0]
            code.bind(package, code.add(ops.IMPORT, (), package))


def _import_from(code: Code, node: Node) -> None:
    origin = node.child_by_field_name("module_name")
    if origin is None:
        return
    module = "".join(code.text(origin).split())
    names = _imported(code, node)
    if not names:
        code.file.stars.append(module)
        code.add(ops.LOAD_MODULE, (), module, line_of(node))
    for name, alias, line in names:
        code.bind(alias or name, code.append(Op(ops.IMPORT, (), module, line, (name,))))


def _type_alias(code: Code, node: Node) -> None:
    parts = children(node)
    name = code.text(parts[0]).partition("[")[0]
    targets.assign_name(code, name, hint(code, parts[-1]), node)


_READERS: dict[str, Callable[[Code, Node], object]] = {
    "ERROR": block,
    "assert_statement": _assert,
    "assignment": assignment,
    "call": call,
    "block": block,
    "break_statement": _leave_turn,
    "class_definition": define,
    "comment": _nothing,
    "continue_statement": _leave_turn,
    "decorated_definition": define,
    "delete_statement": _delete,
    "elif_clause": block,
    "else_clause": block,
    "except_clause": _handler,
    "expression_statement": block,
    "finally_clause": block,
    "for_statement": _loop,
    "function_definition": define,
    "future_import_statement": _nothing,
    "global_statement": _global,
    "if_statement": _if,
    "import_from_statement": _import_from,
    "import_statement": _import,
    "match_statement": _match,
    "nonlocal_statement": _nonlocal,
    "pass_statement": _nothing,
    "raise_statement": _raise,
    "return_statement": _return,
    "try_statement": _try,
    "type_alias_statement": _type_alias,
    "while_statement": _loop,
    "with_statement": _with,
}
