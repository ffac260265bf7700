from __future__ import annotations
import a.b.c, d.e as f
from . import g
from ..h.i import j as k, l
from m import *
x = y = f"a{g!r:>{k}}b{{" 'c\n' r'\d'
p, (q, *r), s = t = x
u: "list[a.B | None]" = []
x: int
x += 1
g().n += -1
del x[g()], y
assert x is not None and y not in r, "no"
if 0 < g() <= 5:
    raise ValueError(x) from y
elif (w := g(*x.y(), z=1, **y)):
    pass
else:
    print "old", x
for i, j in x[1:g()]:
    if i:
        break
else:
    g()
while x:
    continue
try:
    g()
except (A, B) as error:
    raise
except* C:
    pass
else:
    k()
finally:
    l()
with open(x) as one, g() as (two, three), k() as y.z, l():
    g(one)
with (g() as four, k() as five):
    g(four)
with g() if x else k() as six:
    g(six)
g(z := x if y else r)
z = {"a": 1, 2: lambda v, n=x: v, x: 0x1F, **y}, {1.5}, x[1, 2], ~x, x % y / r | s
z = *x.y(), 1
type(x).field = y
type Alias[T] = list[T]
z = not x == y, await g(x).y
