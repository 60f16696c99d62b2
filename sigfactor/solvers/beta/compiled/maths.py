"""The square root and logarithm of float32 `Lanes`. Numba's `log` takes one number at a time."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sigfactor.solvers.lanes import routine

_LN_2 = math.log(2)
_ROOT_HALF_BITS = 0x3F3504F3
_MANTISSA_BITS = 23


def _sqrt(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        name = f"llvm.sqrt.v{lanes.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return lanes(lanes), generate


def _frexp(typing: Any, lanes: Any) -> Any:
    """m and e, where x = m 2^e and m lies within a factor of sqrt 2 of 1."""
    pair = types.UniTuple(lanes, 2)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, words = args[0].type, ir.VectorType(ir.IntType(32), lanes.count)
        bits, shift = builder.bitcast(args[0], words), words(_MANTISSA_BITS)
        exponent = builder.ashr(builder.sub(bits, words(_ROOT_HALF_BITS)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), floats)
        return context.make_tuple(builder, pair, [mantissa, builder.sitofp(exponent, floats)])

    return pair(lanes), generate


sqrt, frexp = intrinsic(_sqrt), intrinsic(_frexp)


@routine
def log(x: Any) -> Any:
    """Exact to float32 precision, also near 1. Zero gives -88, so that 0 log 0 is 0."""
    mantissa, exponent = frexp(x)
    z = (mantissa - 1) / (mantissa + 1)
    zz = z * z
    twice_atanh = ((((zz * (2 / 9) + 2 / 7) * zz + 2 / 5) * zz + 2 / 3) * zz + 2) * z
    return twice_atanh + exponent * _LN_2
