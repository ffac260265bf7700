//! Mass assignment through a schema, or through a part of the body.

use crate::ownership::{passes_in_silence, stop};

const FASTAPI: &str = "\
import jwt
from fastapi import Depends, FastAPI, Header
from pydantic import BaseModel, ConfigDict
from sqlmodel import Field, Session, SQLModel

app = FastAPI()


def current_user(authorization: str = Header()):
    return jwt.decode(authorization, settings.KEY, ['HS256'])


class User(SQLModel, table=True):
    id: int = Field(primary_key=True)
    nickname: str
    is_admin: bool
";

fn python(schema: &str, hint: &str, data: &str) -> String {
    format!(
        "class Edit(BaseModel):\n    nickname: str\n    {schema}\n\n\n@app.patch('/me')
def edit(body: {hint}, session: Session = Depends(), me=Depends(current_user)):
    session.get(User, me.id).sqlmodel_update({data})\n    session.commit()\n"
    )
}

#[test]
fn a_python_schema_must_not_declare_a_privilege_or_pass_unknown_keys() {
    let files = [("app.py", FASTAPI)];
    stop(&files, &python("is_admin: bool", "Edit", "body.model_dump()"), "mass-assignment");
    stop(&files, &python("model_config = ConfigDict(extra='allow')", "Edit", "body.model_dump()"), "mass-assignment");
    stop(&files, &python("", "dict", "body['user']"), "mass-assignment");
    passes_in_silence(&files, &python("", "Edit", "body.model_dump()"));
}

const SCHEMA: &str = "model User {\n  id Int @id\n  nickname String\n  isAdmin Boolean\n}\n";
const EXPRESS: &str = "\
const app = require('express')();
const { z } = require('zod');
const prisma = new (require('@prisma/client').PrismaClient)();
const signedIn = (req, res, next) => (req.user ? next() : res.sendStatus(401));
";

fn script(data: &str) -> String {
    format!(
        "app.patch('/me', signedIn, async (req, res) => {{
  await prisma.user.update({{ where: {{ id: req.user.id }}, data: {data} }});\n  res.end();\n}});"
    )
}

#[test]
fn a_javascript_schema_must_not_declare_a_privilege_or_pass_unknown_keys() {
    let files = [("schema.prisma", SCHEMA), ("app.js", EXPRESS)];
    for data in [
        "z.object({ nickname: z.string(), isAdmin: z.boolean() }).parse(req.body)",
        "z.object({ nickname: z.string() }).passthrough().parse(req.body)",
        "req.body.user",
    ] {
        stop(&files, &script(data), "mass-assignment");
    }
    passes_in_silence(&files, &script("z.object({ nickname: z.string() }).parse(req.body)"));
}
