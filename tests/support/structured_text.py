"""Runs a function block from blark's parse tree. It knows only as much of IEC 61131-3 as
deploy/InspectorGate.st uses, and fails on anything else, and on a value that leaves its type.
"""

import operator
from functools import cache

from blark import transform as tree
from blark.parse import parse_source_code

RANGES = {
    "BOOL": range(2),
    "INT": range(-(2**15), 2**15),
    "UINT": range(2**16),
    "DINT": range(-(2**31), 2**31),
    "UDINT": range(2**32),
}
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: int(a / b),
    "MOD": lambda a, b: a - b * int(a / b),
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
}
FUNCTIONS = {
    "MAX": max,
    "MIN": min,
    "SEL": lambda choice, if_false, if_true: if_true if choice else if_false,
    "UDINT_TO_DINT": lambda value: (value + 2**31) % 2**32 - 2**31,
    "UDINT_TO_UINT": lambda value: value % 2**16,
    "UINT_TO_DINT": int,
    "UINT_TO_UDINT": int,
}


class Timer:
    def __init__(self):
        self.pins = {"IN": False, "PT": 0, "Q": False, "ET": 0}
        self._started_ms = None


class OnDelay(Timer):
    def run(self, now_ms, given):
        pins = self.pins
        if not (pins["IN"] and given["IN"]):
            self._started_ms = now_ms
        pins |= given
        pins["ET"] = min(now_ms - self._started_ms, pins["PT"])
        pins["Q"] = pins["IN"] and pins["ET"] == pins["PT"]


class Pulse(Timer):
    def run(self, now_ms, given):
        pins = self.pins
        if given["IN"] and not pins["IN"] and not pins["Q"]:
            self._started_ms = now_ms
        pins |= given
        pins["Q"] = self._started_ms is not None and now_ms - self._started_ms < pins["PT"]


TIMERS = {"TON": OnDelay, "TP": Pulse}


@cache
def parse(path):
    parsed = parse_source_code(path.read_text())
    assert parsed.exception is None, parsed.exception
    (block,) = parsed.transform().items
    return block


class FunctionBlock:
    """The tree is turned into closures once, since a test runs thousands of scans."""

    def __init__(self, path):
        block = parse(path)
        self.variables, self._types, self._now_ms = {}, {}, 0
        for section in block.declarations:
            for item in section.items:
                (declared,) = item.variables
                self._declare(str(declared.variable.name), item.init)
        self._body = self._statements(block.body)

    def scan(self, elapsed_ms, **inputs):
        assert inputs.keys() <= self.variables.keys()
        self.variables |= inputs
        self._now_ms += elapsed_ms
        self._body()

    def _declare(self, name, init):
        if isinstance(init, tree.ArrayTypeInitialization):
            (bounds,) = init.spec.subranges
            indexes = range(self._value(bounds.start)(), self._value(bounds.stop)() + 1)
            kind, value = init.spec.type.type_name, dict.fromkeys(indexes, 0)
        elif (kind := init.spec.type) in TIMERS:
            value = TIMERS[kind]()
        else:
            value = self._value(init.value)() if init.value else 0
        self.variables[name], self._types[name] = value, str(kind)

    def _place(self, node):
        """The variable's name, the dictionary that holds its value, and the key to that."""
        if isinstance(node, tree.SimpleVariable):
            name = str(node.name)
            return name, self.variables, lambda: name
        name, (element,) = str(node.name.name), node.elements
        if isinstance(element, tree.FieldSelector):
            return name, self.variables[name].pins, lambda: str(element.field.name)
        (index,) = element.subscripts
        return name, self.variables[name], self._value(index)

    def _value(self, node):
        match node:
            case tree.Integer():
                number = int(node.value, node.base)
                return lambda: number
            case tree.Boolean():
                return lambda: node.value == "TRUE"
            case tree.Duration(days=None, hours=None, minutes=None):
                return lambda: 1000 * int(node.seconds or 0) + int(node.milliseconds or 0)
            case tree.SimpleVariable() | tree.MultiElementVariable():
                _, holder, key = self._place(node)
                return lambda: holder[key()]
            case tree.ParenthesizedExpression():
                return self._value(node.expr)
            case tree.UnaryOperation():
                unary = {"NOT": operator.not_, "-": operator.neg}[node.op]
                operand = self._value(node.expr)
                return lambda: unary(operand())
            case tree.BinaryOperation():
                binary = OPERATORS[node.op]
                left, right = self._value(node.left), self._value(node.right)
                return lambda: binary(left(), right())
            case tree.FunctionCall():
                function = FUNCTIONS[node.name.name]
                arguments = [self._value(each.value) for each in node.parameters]
                return lambda: function(*(each() for each in arguments))
        raise NotImplementedError(node)

    def _statements(self, listed):
        steps = [self._statement(each) for each in listed.statements]

        def run():
            for step in steps:
                step()

        return run

    def _statement(self, node):
        match node:
            case tree.AssignmentStatement(variables=[target]):
                return self._assignment(target, self._value(node.expression))
            case tree.IfStatement():
                return self._choice(node)
            case tree.ForStatement(step=None):
                return self._loop(node)
            case tree.FunctionCallStatement():
                timer = self.variables[node.name.name]
                pins = {str(each.name.name): self._value(each.value) for each in node.parameters}
                return lambda: timer.run(self._now_ms, {pin: get() for pin, get in pins.items()})
        raise NotImplementedError(node)

    def _assignment(self, target, value):
        name, holder, key = self._place(target)
        allowed = RANGES[self._types[name]]

        def run():
            at, new = key(), value()
            assert at in holder, f"{name} has no element {at}"
            assert new in allowed, f"{name} cannot hold {new}"
            holder[at] = new

        return run

    def _choice(self, node):
        branches = [
            (self._value(each.if_expression), self._statements(each.statements))
            for each in (node, *node.else_ifs)
        ]
        if node.else_clause:
            branches.append((lambda: True, self._statements(node.else_clause.statements)))

        def run():
            for condition, body in branches:
                if condition():
                    body()
                    break

        return run

    def _loop(self, node):
        counter, body = str(node.control.name), self._statements(node.statements)
        first, last = self._value(node.from_), self._value(node.to)

        def run():
            for self.variables[counter] in range(first(), last() + 1):
                body()

        return run
