def outer(a, /, b=a, *rest, c: int = 1, **more) -> "Result":
    def inner():
        nonlocal late
        global made
        late = made = early + a
        return [a for a in a if a for b in a], {k: v for k, v in late}, sum(n := x for x in b), n
    early = late = None
    yield from rest
@app.route("/x")
@login_required
async def view(id=id, user: Annotated["User", Depends(outer), "text"] = None, kind: Literal["a"] = "a"):
    async with lock() as held:
        return outer, made
class Order(Base, metaclass=Meta):
    table = "orders"
    alias = other = table
    first, second = 1, 2
    owner: User
    import json
    if debug:
        def show(self): return table
    class Meta:
        model = Order
    @staticmethod
    def make(): return super().make()
    @classmethod
    def of(cls): pass
    @property
    def total(self): pass
    @total.setter
    def total(self, value): pass
def generic[T = int](a: T):
    run(a)
class Box[T: str = str](Base):
    def get(self): run(self)
