"""Sixteen float32 values as one number in numba kernels, for loops that its compiler does not vectorise.

`load` and `store` move them from and to a flat float32 array, without checking bounds. They can be added to,
subtracted from and multiplied by each other or a float32. LLVM maps them to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), generate


def _store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), generate


def _define(function: Callable, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != _lanes:
            first_lane = builder.insert_element(_VECTOR(None), right, ir.IntType(32)(0))
            right = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), LANES)(None))
        return getattr(builder, instruction)(left, right, flags=["contract"])

    apply: Any = intrinsic(lambda _, left, right: (_lanes(left, right), generate))
    overload(function)(lambda left, right: (lambda left, right: apply(left, right)) if left == _lanes else None)


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
