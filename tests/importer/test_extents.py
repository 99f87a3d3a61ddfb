"""The importer's formulas against plain integers, and against the types that etch gives them."""

import random

import sympy
from etch_import.graph import extents
from etch_import.graph.extents import Quotient, divide, tidy
from etch_import.source.spelling import Spelling
from support.toolchain import run

from importer.building import compile_program
from importer.graphs import ImportTest

NAMES = sympy.symbols("batch length")


def formula(dice, depth):
    """An extent, a function of the two sizes that gives it, and its steps in C++."""
    if depth == 0:
        k = dice.randrange(2)
        return NAMES[k], lambda *sizes: sizes[k], str(NAMES[k])
    (a, f, x), (b, g, y) = formula(dice, depth - 1), formula(dice, dice.randrange(depth))
    n = dice.randint(2, 9)
    return dice.choice([
        (tidy(a + b), lambda *s: f(*s) + g(*s), f"named<{x} + {y}>"),
        (tidy(a - b), lambda *s: f(*s) - g(*s), f"named<{x} - {y}>"),
        (tidy(a * NAMES[0]), lambda *s: f(*s) * s[0], f"named<{x} * batch>"),
        (tidy(a * n), lambda *s: f(*s) * n, f"named<{x} * {n}>"),
        (tidy(a + n - 5), lambda *s: f(*s) + n - 5, f"named<{x} + {n - 5}>"),
        (divide(a, n), lambda *s: f(*s) // n, f"named<{x} / {n}>"),
        (divide(a, 2), lambda *s: f(*s) // 2, f"named<{x} / 2>"),
    ])  # fmt: skip


def at(extent, *sizes):
    rounded = sympy.S(extent).replace(Quotient, lambda a, b: sympy.floor(a / b))
    return rounded.subs(dict(zip(NAMES, sizes, strict=True)))


class Extents(ImportTest):
    def setUp(self):
        dice = random.Random(0)
        self.formulas = [formula(dice, dice.randint(1, 5)) for _ in range(150)]
        self.sizes = [
            (0, 0),
            (0, 5),
            (1, 0),
            *((dice.randrange(40), dice.randrange(40)) for _ in range(5)),
        ]

    def test_values_and_proved_signs_hold(self):
        proved = 0
        for extent, value, text in self.formulas:
            for sizes in self.sizes:
                self.assertEqual(at(extent, *sizes), value(*sizes), text)
            for sign in 1, -1:
                if extents.is_nonnegative(tidy(sign * extent)):
                    proved += 1
                    values = [sign * value(a, b) for a in range(20) for b in range(20)]
                    self.assertGreaterEqual(min(values), 0, text)
        self.assertGreater(proved, 50)

    def test_a_remainder_is_proved_not_negative(self):
        rest = tidy(NAMES[0] - 4 * divide(NAMES[0], 4))
        self.assertTrue(extents.is_nonnegative(rest))
        self.assertTrue(extents.is_less(rest, 4))
        self.assertRaises(extents.Undecided, extents.is_less, rest, 3)

    def test_what_is_spelled_has_the_type_that_etch_derives(self):
        spelling = Spelling({name: str(name) for name in NAMES})
        large = [
            (divide(NAMES[1], 16000), "named<named<length / 125> / 128>"),
            (divide(441 * NAMES[1] + 1, 160), "named<named<441 * length + 1> / 160>"),
            (tidy(9000 * divide(NAMES[1], 2) + 5000), "named<9000 * named<length / 2> + 5000>"),
        ]
        lines = ["using namespace etch;"] + [
            f"static_assert(std::is_same_v<decltype(named<{spelling.extent(extent)}>), "
            f"decltype({text})>);"
            for extent, text in [*((e, t) for e, _, t in self.formulas), *large]
            if not extents.is_static(extent)
        ]
        source = self.folder / "extents.cpp"
        source.write_text("\n".join([*lines, "int main() {}"]))
        compile_program(self.toolchain(), source, self.folder / "extents")
        self.assertEqual(run([str(self.folder / "extents")]).returncode, 0)
