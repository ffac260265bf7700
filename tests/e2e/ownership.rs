//! The schema says whose a record is, so a resource's first route needs no siblings.

use serde_json::Value;

use crate::questions::asked;
use crate::support::Project;

/// Pushes `code` onto the end of the last file. Gives what stops the push, and what it asks.
pub fn push_adding(files: &[(&str, &str)], code: &str) -> (Vec<Value>, Vec<Value>) {
    let project = Project::published(files);
    let (path, text) = files[files.len() - 1];
    project.commit(&[(path, &format!("{text}\n{code}\n"))]);
    project.push();
    (project.stopping(), asked(&project))
}

/// The one finding that stops the push, as text.
pub fn stop(files: &[(&str, &str)], code: &str, rule: &str) -> String {
    let (stopping, asked) = push_adding(files, code);
    let [finding] = &stopping[..] else { panic!("{code}\nstops: {stopping:#?}\nasks: {asked:#?}") };
    assert_eq!(finding["rule"], rule, "{code}");
    finding.to_string()
}

pub fn passes_in_silence(files: &[(&str, &str)], code: &str) {
    let (stopping, asked) = push_adding(files, code);
    assert!(stopping.is_empty() && asked.is_empty(), "{code}\nstops: {stopping:#?}\nasks: {asked:#?}");
}

/// The doubt of the one question that the push raises.
pub fn question(files: &[(&str, &str)], code: &str) -> String {
    let (stopping, asked) = push_adding(files, code);
    let ([], [question]) = (&stopping[..], &asked[..]) else {
        panic!("{code}\nstops: {stopping:#?}\nasks: {asked:#?}")
    };
    question["verdict"]["doubt"].as_str().unwrap().to_owned()
}

const FLASK: &str = "\
from flask import Flask, abort, request
from flask_login import current_user, login_required
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
db = SQLAlchemy(app)


class User(db.Model):
    __tablename__ = 'people'
    id = db.Column(db.Integer, primary_key=True)
    is_admin = db.Column(db.Boolean)


class Species(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    updated_by = db.Column(db.ForeignKey('people.id'))


class Hive(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    keeper_id = db.Column(db.ForeignKey('people.id'))
    is_public = db.Column(db.Boolean)


class Frame(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    box = db.Column(db.ForeignKey('hive.id'))


class Apiary(db.Model):
    id = db.Column(db.Integer, primary_key=True)


class ApiaryMember(db.Model):
    apiary_id = db.Column(db.ForeignKey('apiary.id'))
    person_id = db.Column(db.ForeignKey('people.id'))
";

const MY_HIVES: &str = "
@app.get('/hives')
@login_required
def hives():
    return [hive.id for hive in Hive.query.filter_by(keeper_id=current_user.id)]
";

fn route(method: &str, path: &str, body: &str) -> String {
    let name = path.replace(|letter: char| !letter.is_alphabetic(), "");
    format!(
        "@app.{method}('{path}')\n@login_required\ndef {name}(id=None):\n    {}\n    return 'ok'\n",
        body.replace("; ", "\n    ")
    )
}

#[test]
fn a_foreign_key_to_the_users_is_an_owner_also_through_parents_and_link_tables() {
    for (model, advice) in [("Hive", "`keeper_id`"), ("Frame", "`box.keeper_id`"), ("Apiary", "`apiarymember`")] {
        let code = route("delete", "/things/<id>", &format!("db.session.delete({model}.query.get(id))"));
        assert!(stop(&[("app.py", FLASK)], &code, "idor").contains(advice), "{model}");
    }
    let tied = "db.session.delete(Hive.query.filter_by(id=id, keeper_id=current_user.id).one())";
    passes_in_silence(&[("app.py", FLASK)], &route("delete", "/hives/<id>", tied));
}

#[test]
fn a_store_to_a_loaded_row_is_a_change() {
    let code = route("post", "/hives/<id>/hide", "Hive.query.get(id).is_public = False; db.session.commit()");
    assert!(stop(&[("app.py", FLASK)], &code, "idor").contains("changes the Hive"));
}

#[test]
fn a_catalogue_has_no_owner_and_a_published_row_may_be_read() {
    let app = format!("{FLASK}{MY_HIVES}");
    let files = [("app.py", app.as_str())];
    passes_in_silence(&files, &route("get", "/species/<id>", "Species.query.get(id)"));
    passes_in_silence(&files, &route("get", "/hives/<id>", "Hive.query.filter_by(id=id, is_public=True).one()"));
    passes_in_silence(&files, &route("get", "/hives/<id>", "if not Hive.query.get(id).is_public: abort(404)"));
    stop(&files, &route("get", "/hives/<id>", "Hive.query.get(id)"), "idor");
}

#[test]
fn a_read_is_not_held_to_the_checks_of_changes() {
    let body = "hive = Hive.query.get(id); if hive.keeper_id != current_user.id: abort(403); Frame.query.filter_by(box=hive.id).delete()";
    let app = format!("{FLASK}{}{}", route("post", "/hives/<id>/empty", body), route("post", "/hives/<id>/burn", body));
    let doubt = question(&[("app.py", &app)], &route("get", "/hives/<id>", "Hive.query.get(id)"));
    assert!(doubt.contains("whether every caller may use any Hive"), "{doubt}");
}

#[test]
fn an_id_that_is_written_into_a_foreign_key_must_be_checked() {
    let app = format!("{FLASK}{MY_HIVES}");
    let files = [("app.py", app.as_str())];
    let add = "db.session.add(Frame(box=request.json['hive_id']))";
    assert!(stop(&files, &route("post", "/frames", add), "idor").contains("puts a Frame under the hive"));
    let check = "Hive.query.filter_by(id=request.json['hive_id'], keeper_id=current_user.id).one()";
    passes_in_silence(&files, &route("post", "/frames", &format!("{check}; {add}")));
}

#[test]
fn routes_that_arrive_together_do_not_excuse_each_other_and_old_ones_do() {
    let open = |name: &str| route("post", &format!("/hives/<id>/{name}"), "Hive.query.filter_by(id=id).delete()");
    let (stopping, _) = push_adding(&[("app.py", FLASK)], &(open("sell") + &open("burn")));
    assert_eq!(stopping.len(), 2);
    question(&[("app.py", &format!("{FLASK}{}", open("sell")))], &open("burn"));
}

#[test]
fn a_privilege_from_the_request_is_mass_assignment() {
    let body = "User.query.get(current_user.id).is_admin = request.json['admin']; db.session.commit()";
    assert!(stop(&[("app.py", FLASK)], &route("post", "/settings", body), "mass-assignment").contains("is_admin"));
    let body = "User.query.filter_by(id=current_user.id).update(request.json['changes'])";
    stop(&[("app.py", FLASK)], &route("post", "/settings", body), "mass-assignment");
}

const EXPRESS: &str = "\
const app = require('express')();
const signedIn = (req, res, next) => (req.user ? next() : res.sendStatus(401));
";

#[test]
fn each_javascript_schema_names_its_owner_column() {
    let prisma = "model User {\n  id Int @id\n}\nmodel Kite {\n  id Int @id\n  flownBy Int\n  \
                  pilot User @relation(fields: [flownBy], references: [id])\n}\n";
    let schemas = [
        (
            "const db = require('kit').once(() => 0);",
            "db.kite.delete({ where: { id OWNER} })",
            ", flownBy: req.user.id",
        ),
        (
            "const { pgTable, integer } = require('drizzle-orm/pg-core');\nconst { and, eq } = require('drizzle-orm');\n\
             const people = pgTable('users', { id: integer() });\n\
             const kites = pgTable('kites', { id: integer(), flownBy: integer().references(() => people.id) }, (t) => []);",
            "req.app.locals.store.delete(kites).where(and(eq(kites.id, id) OWNER))",
            ", eq(kites.flownBy, req.user.id)",
        ),
        (
            "const mongoose = require('mongoose');\n\
             const Kite = mongoose.model('Kite', new mongoose.Schema({ flownBy: { type: String, ref: 'User' } }));",
            "Kite.deleteOne({ _id: id OWNER})",
            ", flownBy: req.user.id",
        ),
        (
            "const { Model, DataTypes } = require('sequelize');\n\
             class Kite extends Model { static associate(models) { this.belongsTo(models.User, { foreignKey: 'flownBy' }); } }\n\
             Kite.init({ name: DataTypes.STRING }, {});",
            "Kite.destroy({ where: { id OWNER} })",
            ", flownBy: req.user.id",
        ),
        (
            "import { Entity, ManyToOne, getRepository } from 'typeorm';\n\
             @Entity()\nclass Kite { @ManyToOne(() => User, (user) => user.kites) flownBy: User; }",
            "getRepository(Kite).delete({ id OWNER})",
            ", flownBy: req.user.id",
        ),
    ];
    for (at, (schema, query, owner)) in schemas.into_iter().enumerate() {
        let app = format!("{schema}\n{EXPRESS}");
        let files = [("schema.prisma", if at == 0 { prisma } else { "" }), ("app.ts", &app)];
        let code = format!(
            "app.delete('/kites/:id', signedIn, async (req, res) => {{ const {{ id }} = req.params; await {query}; res.end(); }});"
        );
        assert!(stop(&files, &code.replace("OWNER", ""), "idor").contains("`flownBy`"), "{schema}");
        passes_in_silence(&files, &code.replace("OWNER", owner));
    }
}

const DJANGO: &str = "\
from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import path
from rest_framework import generics, permissions, serializers


class Sailor(AbstractUser):
    motto = models.CharField()


class Log(models.Model):
    skipper = models.ForeignKey(settings.AUTH_USER_MODEL)


urlpatterns = []
";

fn serialized(model: &str, options: &str, view: &str) -> String {
    format!(
        "class Shape(serializers.ModelSerializer):\n    class Meta:\n        model = {model}\n        {}\n\n\n\
         class Page(generics.CreateAPIView):\n    permission_classes = [permissions.IsAuthenticated]\n    \
         serializer_class = Shape\n    {view}\n\n\nurlpatterns += [path('things/', Page.as_view())]",
        options.replace("; ", "\n        ")
    )
}

#[test]
fn a_serializer_must_not_leave_a_privilege_writable() {
    let files = [("urls.py", DJANGO)];
    for options in ["fields = ['motto', 'is_superuser']", "fields = '__all__'", "exclude = ['password']"] {
        stop(&files, &serialized("Sailor", options, ""), "mass-assignment");
    }
    for closed in ["read_only_fields = ['is_staff']", "extra_kwargs = {'is_staff': {'read_only': True}}"] {
        passes_in_silence(&files, &serialized("Sailor", &format!("fields = ['motto', 'is_staff']; {closed}"), ""));
    }
    let for_staff = "permission_classes = [permissions.IsAdminUser]";
    passes_in_silence(&files, &serialized("Sailor", "fields = '__all__'", for_staff));
}

#[test]
fn a_serializer_must_not_take_the_owner_from_the_request() {
    let files = [("urls.py", DJANGO)];
    assert!(stop(&files, &serialized("Log", "fields = '__all__'", ""), "idor").contains("Take `skipper` from"));
    let sets_it = "def perform_create(self, serializer): serializer.save(skipper=self.request.user)";
    passes_in_silence(&files, &serialized("Log", "fields = '__all__'", sets_it));
}

#[test]
fn each_python_schema_names_its_owner_column() {
    let start = "from flask import Flask\nfrom flask_login import login_required\napp = Flask(__name__)\n";
    for (import, base, column, removal) in [
        ("from peewee import *", "Model", "keeper = ForeignKeyField(User)", "Hive.get_by_id(id).delete_instance()"),
        (
            "from tortoise import Model, fields",
            "Model",
            "keeper = fields.ForeignKeyField('models.User')",
            "Hive.filter(id=id).delete()",
        ),
        (
            "from sqlmodel import Field, Session, SQLModel, col, delete",
            "SQLModel",
            "keeper: int = Field(foreign_key='user.id')",
            "Session().exec(delete(Hive).where(col(Hive.id) == id))",
        ),
        ("from beanie import Document", "Document", "owner: str", "Hive.get(id).delete()"),
    ] {
        let app = format!("{start}{import}\nclass User({base}):\n    pass\nclass Hive({base}):\n    {column}\n");
        let name = column.split([' ', ':']).next().unwrap();
        assert!(
            stop(&[("app.py", &app)], &route("delete", "/hives/<id>", removal), "idor").contains(&format!("`{name}`"))
        );
    }
}

#[test]
fn a_query_builder_s_table_is_owned_where_other_routes_tie_it() {
    for (database, removal) in [
        (
            "require('knex')({})",
            "db.transaction((work) => work('hives').whereNull('sold').where('id', req.params.id)TIE.del())",
        ),
        (
            "new (require('kysely').Kysely)({})",
            "db.withSchema('farm').deleteFrom('hives').where('id', '=', req.params.id)TIE.execute()",
        ),
    ] {
        let route = |path: &str, tie: &str| {
            format!(
                "app.delete('/{path}/:id', signedIn, async (req, res) => res.json(await {}));\n",
                removal.replace("TIE", tie)
            )
        };
        let tie = ".where('keeper', '=', req.user.id)";
        let app = format!(
            "const app = require('express')();\nconst db = {database};
const signedIn = (req, res, next) => (req.user ? next() : res.sendStatus(401));\n{}{}",
            route("a", tie),
            route("b", tie)
        );
        stop(&[("app.js", &app)], &route("c", ""), "idor");
        passes_in_silence(&[("app.js", &app)], &route("c", tie));
    }
}
