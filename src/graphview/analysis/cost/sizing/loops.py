"""Finds how many passes a loop makes, where its sizes and constants alone decide that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ....ir import Node, Value
from ....ir import settings as s
from ....ir.calls import arguments, carried
from .contents import whole_number
from .facts import NOTHING, Content, Counter, Fact, Path, Until

Facts = Mapping[Value, Fact]
Run = Callable[[str, Facts], Callable[[Value], Fact]]
"""Follows one of the loop's bodies from facts about its inputs."""
Slot = tuple[Value, Path]
"""One tensor of a loop's state."""

_TRUE = Fact((), content=(True,))


@dataclass(frozen=True, slots=True)
class Passes:
    count: int | None
    step: str
    test: str | None
    """The roles of the body, and of a condition that is tested once more than the body runs."""
    inputs: Mapping[str, Facts]
    """By role, what holds for a body's inputs in every pass."""


def follow_loop(
    node: Node, settings: s.Settings | None, outside: Callable[[Value], Fact], run: Run
) -> Passes | None:
    """None if the node does not say how its bodies are run."""
    steps = [role for role in node.bodies if carried(node, role) or isinstance(settings, s.Loop)]
    tests = [role for role in node.bodies if role not in steps]
    if len(steps) != 1 or len(tests) != (0 if isinstance(settings, s.Loop) else 1):
        return None
    loop = _Loop(node, steps[0], outside, run)
    if isinstance(settings, s.Loop):
        return loop.with_limit(settings)
    return loop.with_test(tests[0])


class _Loop:
    def __init__(self, node: Node, step: str, outside: Callable[[Value], Fact], run: Run) -> None:
        self._node, self._step, self._outside, self._run = node, step, outside, run
        self._returned = {inner: output for output, inner in carried(node, step)}
        self._state = {inner: outside(outer) for inner, outer in arguments(node, step).items()}
        self._counters: dict[Slot, Counter] = {}

    def with_test(self, test: str) -> Passes:
        self._settle()
        inputs = self._for_test(test, self._state)
        outputs = self._node.bodies[test].outputs
        count = None
        if len(outputs) == 1:
            count = _count(self._run(test, self._for_test(test, self._counting()))(outputs[0]))
        return Passes(count, self._step, test, {self._step: self._state, test: inputs})

    def with_limit(self, settings: s.Loop) -> Passes:
        inputs = self._node.bodies[self._step].inputs
        for value in self._state.keys() - self._returned.keys():  # The body may get one slice.
            self._state[value] = Fact(open_size=self._state[value].open_size)
        condition = None if settings.condition is None else inputs[settings.condition]
        starts = (self._state.setdefault(condition, _TRUE) if condition else _TRUE).numbers
        self._settle()
        limit = settings.limit.number if settings.limit else None
        count = None if limit is None else max(int(limit), 0)
        if starts is None or (settings.limit and limit is None):
            count = None
        elif not all(starts):
            count = 0
        elif condition:
            state = self._counting() | {condition: _TRUE}
            if settings.counter is not None:
                state[inputs[settings.counter]] = Fact((), content=Counter(0, 1))
            goes_on = self._run(self._step, state)(self._returned[condition])
            if (more := _count(goes_on)) is not None:
                count = more + 1 if count is None else min(count, more + 1)
            elif not all(goes_on.numbers or (False,)):
                count = None
        return Passes(count, self._step, None, {self._step: self._state})

    def _settle(self) -> None:
        """Forgets what passes change, and notes the numbers that they change by a fixed step."""
        first = self._slots(self._state)
        fixed: set[Slot] = set()
        while True:
            before = self._slots(self._state)
            probe = self._with({at: Counter(0, base=at) for at in before if at not in fixed})
            fact_of = self._run(self._step, probe)
            after = self._slots({inner: fact_of(out) for inner, out in self._returned.items()})
            steps = {
                at: fact.content.start
                for at, fact in after.items()
                if isinstance(fact.content, Counter) and fact.content.base == at
            }
            found = {at for at, step in steps.items() if not step and at in before}
            self._forget_sizes(after)
            if found <= fixed and self._slots(self._state) == before:
                break
            fixed |= found
        for at, step in steps.items():
            if at in first and (start := whole_number(first[at].content)) is not None:
                self._counters[at] = Counter(start, step)
        self._state = self._with(dict.fromkeys(first.keys() - fixed))

    def _forget_sizes(self, after: Mapping[Slot, Fact]) -> None:
        for value in self._returned.keys() & self._state.keys():

            def kept(path: Path, fact: Fact, value: Value = value) -> Fact:
                later = after.get((value, path), NOTHING)
                is_kept = fact.sizes in (None, later.sizes) and fact.open_size in (
                    None,
                    later.open_size,
                )
                return fact if is_kept else Fact(content=fact.content)

            self._state[value] = self._state[value].changed(kept)

    def _slots(self, facts: Facts) -> dict[Slot, Fact]:
        return {
            (value, path): leaf
            for value, fact in facts.items()
            if value in self._returned
            for path, leaf in fact.leaves()
        }

    def _with(self, contents: Mapping[Slot, Content]) -> dict[Value, Fact]:
        def changed(value: Value) -> Fact:
            return self._state[value].changed(
                lambda path, fact: fact._replace(content=contents.get((value, path), fact.content))
            )

        return {value: changed(value) for value in self._state}

    def _counting(self) -> dict[Value, Fact]:
        return self._with(self._counters)

    def _for_test(self, test: str, state: Facts) -> Facts:
        """The two bodies get the same inputs of the node, though either may leave some out."""
        node = self._node
        places = zip(
            node.bindings[self._step].arguments, node.bodies[self._step].inputs, strict=False
        )
        by_place = {at: state[value] for at, value in places if value in state}
        outer = arguments(node, test)
        places = zip(node.bindings[test].arguments, node.bodies[test].inputs, strict=False)
        return {v: by_place.get(at, self._outside(outer[v])) for at, v in places if v in outer}


def _count(condition: Fact) -> int | None:
    if isinstance(condition.content, Until):
        return condition.content.passes
    return 0 if whole_number(condition.content) == 0 else None
