"""The table of rules, the most beneficial first.

Every rule holds for Python's unbounded integers, and for NaNs, infinities and zeros of both signs.
"""

from runner.ir.primitives import PRIMITIVES
from runner.planner.optimise.saturation.rules import arithmetic, logic, wide
from runner.planner.optimise.saturation.rules.site import Rule

_EVERY = " ".join(PRIMITIVES)

RULES = (
    # These leave nothing to compute.
    Rule(logic.single_value, _EVERY),
    Rule(logic.constant_operands, _EVERY),
    Rule(logic.known_order, "lt le ult ule"),
    Rule(logic.known_extreme, "min max"),
    Rule(logic.same_operands, "and or xor eq ne sub"),
    Rule(logic.no_choice, "select"),
    Rule(logic.double_negation, "not fneg"),
    Rule(logic.needless_mask, "and"),
    Rule(arithmetic.neutral_operand, "add sub mul shl shr ushr or xor"),
    Rule(arithmetic.converted_is_finite, "finite"),
    Rule(wide.already_a_word, "low64 signed"),
    # These keep rounds from going to Python.
    Rule(wide.low_bits, "low64"),
    Rule(wide.low_bits_of_shift, "low64"),
    Rule(wide.masked_wide, "and"),
    Rule(wide.unsigned_operand, "shr mod"),
    Rule(wide.wide_product, "mod"),
    Rule(wide.wide_sum, "mod"),
    # These spare a division.
    Rule(arithmetic.power_of_two_divisor, "floordiv mod udiv umod"),
    Rule(arithmetic.small_dividend, "mod"),
    Rule(arithmetic.remainder_from_quotient, "mod"),
    Rule(arithmetic.exact_reciprocal, "fdiv fdiv!"),
    Rule(arithmetic.invariant_divisor, "floordiv mod"),
    Rule(arithmetic.unsigned_division, "udiv umod"),
    Rule(wide.narrow_product, "mulmod"),
    # These spare a check.
    Rule(arithmetic.exact_that_fits, "add sub mul shl"),
    Rule(arithmetic.loud_that_fits, "add! sub! mul!"),
    Rule(logic.opposite_test, "eq ne"),
    Rule(arithmetic.converted_zero, "eq ne"),
    # These spare an operation or two.
    Rule(arithmetic.linear_form, "wadd wsub wmul wshl"),
    Rule(arithmetic.constant_offset, "wadd"),
    Rule(logic.choice_of_constants, "and or xor eq ne lt le"),
    Rule(logic.choice_of_truths, "select"),
    Rule(logic.negated_choice, "select"),
    Rule(logic.compared_truth, "eq ne xor"),
    Rule(logic.negated_comparison, "not"),
    Rule(logic.masked_bits, "and"),
    Rule(logic.joined_constants, "and or xor"),
)

RULES_FOR = {op: tuple(rule for rule in RULES if op in rule.roots.split()) for op in PRIMITIVES}
