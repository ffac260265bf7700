match command.kind:
    case "a" | "b" | -1 | None:
        one()
    case Color.RED as colour:
        two(colour)
    case Point(x=0, y=y) | Line(y) if y > 0:
        three(y)
    case str(text):
        four(text)
    case [first, *rest, last]:
        five(first)
    case {"key": value, **others}:
        six(value)
    case Point(x=int() as n):
        seven(n)
    case other:
        eight(other)
match read(), 1:
    case a, _:
        one(a)
    case _:
        two()
