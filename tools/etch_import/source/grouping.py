"""Gathers the steps of a module into one call, where nothing outside has to run between them."""

from etch_import.graph.values import Value
from etch_import.source.expressions import names_to_look_up
from etch_import.source.functions import Function
from etch_import.source.members import Member, Members, Step, is_written_in_place


class Schedule:
    """All the steps that are not yet inside a function, in an order in which they can run."""

    def __init__(self, members: Members, inputs: list[Value], results: list[Value]) -> None:
        self.steps, self._homes = members.steps, members.homes
        self._inputs, self._results = inputs, results

    def _around(self, module: Member) -> tuple[list[Step], list[Step], list[Step]]:
        """The module's own steps, between those that need none of them and those that do."""
        before: list[Step] = []
        own: list[Step] = []
        after: list[Step] = []
        later: set[Value] = set()
        for step in self.steps:
            inside = step.module.lies_in(module)
            if inside or not later.isdisjoint(step.inputs):
                (own if inside else after).append(step)
                later.update(step.outputs)
            else:
                before.append(step)
        return before, own, after

    def function_of(self, module: Member) -> Function | None:
        """None if it has no steps, or they cannot all run at once."""
        _, own, after = self._around(module)
        read = list(dict.fromkeys(value for step in own for value in step.inputs))
        if not own or {value for step in after for value in step.outputs}.intersection(read):
            return None
        made = [value for step in own for value in step.outputs]
        at_hand = {
            *made,
            *(v for v in read if v in self._homes and self._homes[v][0].lies_in(module)),
        }
        parameters = [v for v in read if v not in at_hand and not is_written_in_place(v)]
        wanted = set().union(*(names_to_look_up(step.value, step.inputs) for step in own))
        for value in self._inputs:
            if value.names & wanted.difference(*(parameter.names for parameter in parameters)):
                parameters.append(value)
        needed = {*self._results, *(value for step in after for value in step.inputs)}
        return Function(parameters, own, [value for value in made if value in needed])

    def replace_by_call(self, module: Member, function: Function) -> None:
        assert module.parent is not None
        last = self.steps.index(function.steps[-1])
        early = set(self.steps[:last])
        before, _, after = self._around(module)
        call = Step(module.parent, function.parameters, function.results, None, module)
        # A step that is independent of the module stays on its side.
        late = {*after, *(step for step in before if step not in early)}
        self.steps = [
            *(step for step in before if step in early),
            call,
            *(step for step in self.steps if step in late),
        ]
