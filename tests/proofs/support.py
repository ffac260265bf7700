"""What the proofs of python.toml need in order to give a value to a library."""

import enum
import functools
import io
from typing import Any

import django
import django.conf
import django.template
import django.test
import django.urls
import flask
import jinja2
import marshmallow
import pydantic
import sqlalchemy
import werkzeug.datastructures
import wtforms

import harms

django.conf.settings.configure(ROOT_URLCONF=__name__, USE_I18N=False, SECRET_KEY="for the proofs")
django.setup()
urlpatterns = [django.urls.path("items/<str:name>", lambda request: None, name="item")]

FOLDER = harms.FOLDER
CHOICES = ["ann", "42"]
PAIRS = [(choice, choice) for choice in CHOICES]

application = flask.Flask(__name__)
application.add_url_rule("/items/<name>", "item", str)
application.test_request_context().push()


@functools.cache
def adapter(hint: Any) -> Any:
    return pydantic.TypeAdapter(hint)


@functools.cache
def members(base: Any) -> Any:
    return base("Choice", {"ann": "ann"} if base in (enum.Enum, enum.StrEnum) else {"one": 42})


class Named(pydantic.BaseModel):
    name: str


class Counted(pydantic.RootModel[int]):
    pass


class NamedSchema(marshmallow.Schema):
    name = marshmallow.fields.Str()


class CountedSchema(marshmallow.Schema):
    count = marshmallow.fields.Int()


def submitted(field: Any, value: str) -> Any:
    """What a WTForms field holds once its form is valid."""
    form = type("Form", (wtforms.Form,), {"field": field})(werkzeug.datastructures.MultiDict({"field": value + ""}))
    return form.field.data if form.validate() else None


def declared(base: Any, field: Any, data: dict[str, Any]) -> Any:
    """What a form or a serializer with the one field `name` keeps of the data."""
    form = type("Form", (base,), {"name": field})(data=data)
    if base is wtforms.Form:
        return form.data if form.validate() else None
    return (
        getattr(form, "cleaned_data" if hasattr(form, "full_clean") else "validated_data") if form.is_valid() else None
    )


def self_filled(base: Any, data: dict[str, Any]) -> Any:
    """What a form with the one field `name` takes from a request by itself."""
    with application.test_request_context(method="POST", data=data):
        form = type("Form", (base,), {"name": wtforms.StringField()})(meta={"csrf": False})
        return form.data if form.validate() else None


def multipart(filename: str) -> dict[str, Any]:
    head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{filename}"\r\n\r\n'
    return {"data": f"{head}text\r\n--cut--\r\n".encode(), "content_type": "multipart/form-data; boundary=cut"}


def uploaded_to_django(filename: str) -> Any:
    return django.test.RequestFactory().generic("POST", "/", **multipart(filename)).FILES["file"].name


def unless_markup(media_type: str, body: Any) -> Any:
    """The body if a browser would read it as a page, and otherwise only its type."""
    return body if "html" in media_type else media_type


@functools.cache
def django_filter(call: str) -> Any:
    """What the filter gives, with nothing escaped after it."""
    template = django.template.Engine().from_string("{{ x|" + call + "|safe }}")
    return lambda value: template.render(django.template.Context({"x": value}))


@functools.cache
def jinja_filter(call: str) -> Any:
    template = jinja2.Environment(autoescape=True).from_string("{{ x|" + call + "|safe }}")
    return lambda value: template.render(x=value)


def statement(expression: Any) -> str:
    """The text that is sent to the database, apart from the bound values."""
    return str(sqlalchemy.select(sqlalchemy.table("t", sqlalchemy.column("a"))).order_by(expression))


def is_no_path(value: Any) -> str:
    """A stream names no file, whatever it holds."""
    assert isinstance(value, io.IOBase) and not hasattr(value, "__fspath__")
    return "stream"
