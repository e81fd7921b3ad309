"""The routines of kernels/rows.py, as IR. Each works on one element at a time.

A row's function reads `n` elements at `x`, writes at most `width` at `out`, and returns 1 to fail.
"""

from __future__ import annotations

import string

import numpy as np

from minigrad.compiler.kernels.views import RowRoutine

from .builder import scalar_type

_EVERY_ROW = """
define i32 @$NAME(ptr %operands, i64 %turn) nounwind {
entry:
  %x = load ptr, ptr %operands
  %out.at = getelementptr i64, ptr %operands, i64 1
  %out = load ptr, ptr %out.at
  %sizes.at = getelementptr i64, ptr %operands, i64 2
  %sizes = load [3 x i64], ptr %sizes.at
  %rows = extractvalue [3 x i64] %sizes, 0
  %n = extractvalue [3 x i64] %sizes, 1
  %width = extractvalue [3 x i64] %sizes, 2
  br label %each
each:
  %left = phi i64 [%rows, %entry], [%fewer, %each]
  %from = phi ptr [%x, %entry], [%next.from, %each]
  %to = phi ptr [%out, %entry], [%next.to, %each]
  %status = call i32 @$NAME.row(ptr %from, ptr %to, i64 %n, i64 %width)
  %next.from = getelementptr $T, ptr %from, i64 %n
  %next.to = getelementptr i64, ptr %to, i64 %width
  %fewer = sub i64 %left, 1
  %ended = icmp eq i64 %fewer, 0
  %failed = icmp ne i32 %status, 0
  %stop = or i1 %ended, %failed
  br i1 %stop, label %done, label %each
done:
  ret i32 %status
}
define internal i32 @$NAME.row(ptr %x, ptr %out, i64 %n, i64 %width) nounwind {
entry:
  br label %each
"""

_CUMSUM = """
each:
  %i = phi i64 [0, %entry], [%next, %each]
  %before = phi $T [$ZERO, %entry], [%total, %each]
  %value.at = getelementptr $T, ptr %x, i64 %i
  %value = load $T, ptr %value.at
  %total = $ADD $T %before, %value
  %total.at = getelementptr $T, ptr %out, i64 %i
  store $T %total, ptr %total.at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %each, label %done
done:
  ret i32 0
"""

# Every position is written, and the next overwrites it unless it counts. `out` has one spare place.
_NONZERO = """
each:
  %i = phi i64 [0, %entry], [%next, %each]
  %before = phi i64 [0, %entry], [%count, %each]
  %place = getelementptr i64, ptr %out, i64 %before
  store i64 %i, ptr %place
  %value.at = getelementptr i8, ptr %x, i64 %i
  %value = load i8, ptr %value.at
  %one = zext i8 %value to i64
  %count = add i64 %before, %one
  %next = add i64 %i, 1
  %inside = icmp ult i64 %next, %n
  %has.room = icmp ult i64 %count, %width
  %more = and i1 %inside, %has.room
  br i1 %more, label %each, label %done
done:
  %used = add i64 %count, 1
  %other = icmp ne i64 %used, %width
  %status = zext i1 %other to i32
  ret i32 %status
"""

# Each round merges pairs of sorted runs of positions. The right run's is taken only if its value
# comes strictly first, so equal values keep their order. NaN comes last.
_ARGSORT = """
each:
  %p = phi i64 [0, %entry], [%next.p, %each]
  %p.at = getelementptr i64, ptr %out, i64 %p
  store i64 %p, ptr %p.at
  %next.p = add i64 %p, 1
  %more.p = icmp ult i64 %next.p, %n
  %half = getelementptr i64, ptr %out, i64 %n
  br i1 %more.p, label %each, label %round
round:
  %run = phi i64 [1, %each], [%double, %round.done]
  %from = phi ptr [%out, %each], [%to, %round.done]
  %to = phi ptr [%half, %each], [%from, %round.done]
  br label %pair
pair:
  %start = phi i64 [0, %round], [%end, %pair.done]
  %far.middle = add i64 %start, %run
  %middle = call i64 @llvm.umin.i64(i64 %far.middle, i64 %n)
  %far.end = add i64 %middle, %run
  %end = call i64 @llvm.umin.i64(i64 %far.end, i64 %n)
  %last = sub i64 %end, 1
  br label %merge
merge:
  %k = phi i64 [%start, %pair], [%next.k, %merge]
  %i = phi i64 [%start, %pair], [%next.i, %merge]
  %j = phi i64 [%middle, %pair], [%next.j, %merge]
  %safe.j = call i64 @llvm.umin.i64(i64 %j, i64 %last)
  %left.at = getelementptr i64, ptr %from, i64 %i
  %right.at = getelementptr i64, ptr %from, i64 %safe.j
  %left = load i64, ptr %left.at
  %right = load i64, ptr %right.at
  %a.at = getelementptr $T, ptr %x, i64 %left
  %b.at = getelementptr $T, ptr %x, i64 %right
  %a = load $T, ptr %a.at
  %b = load $T, ptr %b.at
  %less = $LESS_OR_NAN $T %b, %a
  %is.number = $EQUAL $T %b, %b
  %first = and i1 %less, %is.number
  %has.right = icmp ult i64 %j, %end
  %wins = and i1 %first, %has.right
  %no.left = icmp eq i64 %i, %middle
  %take.right = or i1 %wins, %no.left
  %taken = select i1 %take.right, i64 %right, i64 %left
  %k.at = getelementptr i64, ptr %to, i64 %k
  store i64 %taken, ptr %k.at
  %step.j = zext i1 %take.right to i64
  %step.i = sub i64 1, %step.j
  %next.i = add i64 %i, %step.i
  %next.j = add i64 %j, %step.j
  %next.k = add i64 %k, 1
  %more.k = icmp ult i64 %next.k, %end
  br i1 %more.k, label %merge, label %pair.done
pair.done:
  %more.pairs = icmp ult i64 %end, %n
  br i1 %more.pairs, label %pair, label %round.done
round.done:
  %double = shl i64 %run, 1
  %more.rounds = icmp ult i64 %double, %n
  br i1 %more.rounds, label %round, label %done
done:
  ret i32 0
"""

_BODIES = {"cumsum": _CUMSUM, "nonzero": _NONZERO, "argsort": _ARGSORT}
_WORDS = {  # by the kind of number
    "f": {"ZERO": "-0.0", "ADD": "fadd", "LESS_OR_NAN": "fcmp ult", "EQUAL": "fcmp oeq"},
    "i": {"ZERO": "0", "ADD": "add", "LESS_OR_NAN": "icmp slt", "EQUAL": "icmp eq"},
    "u": {"ZERO": "0", "ADD": "add", "LESS_OR_NAN": "icmp ult", "EQUAL": "icmp eq"},
}


def function(routine: RowRoutine, name: str, declarations: set[str]) -> str:
    """A function like those of codegen.py."""
    declarations.add("declare i64 @llvm.umin.i64(i64, i64)")
    dtype = routine.dtype.replace("?", "B")
    return string.Template(_EVERY_ROW + _BODIES[routine.op] + "}\n").substitute(
        _WORDS[np.dtype(dtype).kind], NAME=name, T=scalar_type(dtype)
    )
