"""Finds telling names for the variables that hold values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from etch_import.graph.program import Program
from etch_import.graph.values import BOOL, Value

BY_OP = {
    "cos": "cosines",
    "sin": "sines",
    "arange": "positions",
    "softmax": "probabilities",
    "scaled_dot_product_attention": "attended",
}
KEEP_THE_NAME = ("reshape", "permute", "expand", "same_extents")


def roles_in(program: Program) -> dict[Value, str]:
    calls = (value for value in program.values if value.op == "scaled_dot_product_attention")
    return dict(
        role for call in calls for role in zip(call.args, ("q", "k", "v", "mask"), strict=False)
    )


@dataclass(frozen=True)
class Variables:
    public: Mapping[Value, str]  # the inputs and the outputs
    roles: Mapping[Value, str]  # of the values that get a variable even for one use

    def wish(self, value: Value, in_model: bool) -> str:
        """Or "" for a value like any other. A repeated block must not name its own number."""
        if value in self.public and (in_model or value.op == "input"):
            name = self.public[value]
            return name if in_model else re.sub(r"_\d+(?=_|$)", "", name)
        if value in self.roles:
            return self.roles[value]
        if value.op == "weight":
            return "weight"
        if value.op in KEEP_THE_NAME and value.args[0].op not in ("input", "weight"):
            return self.wish(value.args[0], in_model=False)
        if value.op in BY_OP:
            return BY_OP[value.op]
        return "" if value.is_real else "mask" if value.dtype == BOOL else "indices"
