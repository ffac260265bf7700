//! Guards whose test lies away from the route: in a subclass's settings, a chosen list, a context or a lookup.

use crate::matrix::matrix;

const CHOIR: &str = "\
from django.db import models
from django.urls import path
from rest_framework import generics, permissions


class Seat(models.Model):
    singer = models.ForeignKey('auth.User', models.CASCADE)


class HasPart(permissions.BasePermission):
    is_closed = True
    part = ''

    def has_permission(self, request, view):
        if self.is_closed:
            return request.user.is_superuser
        return Seat.objects.filter(choir=view.kwargs['choir_id'], singer=request.user, role=self.part).exists()


class IsConductor(HasPart):
    is_closed = False
    part = 'conductor'


class Scores(generics.ListCreateAPIView):
";

fn choir(members: &str) -> Vec<String> {
    let urls = "urlpatterns = [path('choirs/<int:choir_id>', Scores.as_view())]";
    matrix(&[("urls.py", &format!("{CHOIR}{members}\n\n{urls}\n"))])
}

#[test]
fn a_subclass_sets_the_role_and_the_flags_of_its_permission() {
    let rows = choir("    permission_classes = [IsConductor]");
    assert_eq!(rows[0], "GET /choirs/<int:choir_id>: none | IsConductor: conductor | IsConductor");
}

#[test]
fn a_method_may_choose_the_permissions_or_fall_back_on_the_listed_ones() {
    let start = "    permission_classes = [permissions.IsAuthenticated]\n\n    def get_permissions(self):
        if self.request.method == 'POST':\n            ";
    let end = "\n        return super().get_permissions()";
    for (choice, shown) in [
        ("self.permission_classes = [permissions.IsAdminUser]", "IsAdminUser | IsAdminUser: staff | none"),
        ("return [permissions.AllowAny()]", "none | none | none"),
    ] {
        let expected = [
            "GET /choirs/<int:choir_id>: IsAuthenticated | none | none",
            &format!("POST /choirs/<int:choir_id>: {shown}"),
        ];
        assert_eq!(choir(&format!("{start}{choice}{end}")), expected);
    }
}

#[test]
fn a_loader_that_tests_only_some_tokens_and_a_test_of_uniqueness_are_no_guards() {
    let app = "\
from flask import Flask, abort, g, request
from flask_login import current_user, login_required
from .tables import Singer

app = Flask(__name__)


@app.before_request
def read_key():
    key = request.headers.get('Authorization')
    if key and request.is_json:
        singer = Singer.query.filter_by(token=key).first()
        if key != singer.token:
            abort(401)


@app.get('/concerts')
def concerts():
    return []


@app.post('/name')
@login_required
def rename():
    if request.form['name']:
        other = Singer.query.filter_by(name=request.form['name']).first()
        if other and other.id != current_user.id:
            abort(409)
    return ''
";
    assert_eq!(
        matrix(&[("app.py", app)]),
        ["GET /concerts: none | none | none", "POST /name: login_required | none | none"]
    );
}

#[test]
fn a_loader_that_hands_on_its_library_s_errors_is_no_guard() {
    let app = "\
const app = require('express')();
const passport = require('passport');
function authenticate(req, res, next) {
  if (req.user) return next();
  passport.authenticate('jwt', (err, user) => {
    if (err) return next(err);
    if (user && user.banned) throw new Refused(403);
    req.user = user;
    next();
  })(req, res, next);
}
app.get('/concerts', authenticate, (req, res) => res.end());
";
    assert_eq!(matrix(&[("app.js", app)]), ["GET /concerts: none | none | none"]);
}

#[test]
fn a_class_is_a_dependency_and_an_except_around_decoding_is_no_role() {
    let app = "\
import jwt
from fastapi import Depends, FastAPI, Header, HTTPException

app = FastAPI()


def claims(authorization: str = Header()):
    try:
        return jwt.decode(authorization, 'key', ['HS256'])
    except jwt.PyJWTError:
        raise HTTPException(403)


class Needs:
    def __init__(self, role):
        self.role = role

    def __call__(self, caller=Depends(claims)):
        if caller['role'] != self.role:
            raise HTTPException(403)


@app.get('/scores', dependencies=[Depends(claims)])
def scores(): ...


@app.post('/scores', dependencies=[Depends(Needs('librarian'))])
def add(): ...
";
    assert_eq!(
        matrix(&[("app.py", app)]),
        ["GET /scores: claims | none | none", "POST /scores: claims | Needs: librarian | none"]
    );
}

#[test]
fn a_numbered_role_has_its_name_and_a_guard_that_looks_the_caller_up_checks_the_object() {
    let app = "\
import { Controller, Delete, Injectable, SetMetadata, UseGuards } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { PrismaClient } from '@prisma/client';
import { best } from 'ranks';
const prisma = new PrismaClient();
enum Part { conductor = 1, singer = 2 }
const Parts = (...parts: Part[]) => SetMetadata('roles', parts);

@Injectable()
class PartGuard {
  constructor(private reflector: Reflector) {}
  async canActivate(context) {
    const { user, params } = context.switchToHttp().getRequest();
    await prisma.seat.findMany({ where: { choirId: params.choirId, userId: user.id } }).then(best);
    return this.reflector.get('roles', context.getHandler()).includes(user.role);
  }
}

@Controller('choirs')
export class Choirs {
  @Delete(':choirId')
  @UseGuards(PartGuard)
  @Parts(Part.conductor)
  disband() {}
}
";
    assert_eq!(matrix(&[("choirs.ts", app)]), ["DELETE /choirs/:choirId: none | PartGuard: conductor | PartGuard"]);
}

#[test]
fn the_caller_comes_from_a_procedure_s_context_or_from_the_request_s_event() {
    let router = "\
import { initTRPC, TRPCError } from '@trpc/server';
const t = initTRPC.context().create();
const signedIn = t.procedure.use(({ ctx, next }) => {
  if (!ctx.session?.user) throw new TRPCError({ code: 'UNAUTHORIZED' });
  return next({ ctx: { singer: ctx.session.user } });
});
export const router = t.router({
  purge: signedIn.mutation(({ ctx }) => {
    if (ctx.singer.role !== 'conductor') throw new TRPCError({ code: 'FORBIDDEN' });
  }),
});
";
    assert!(matrix(&[("router.ts", router)])[0].ends_with("signedIn | (inline): conductor | none"));
    let route = "\
import { getRequestEvent } from '$app/server';
import { error } from '@sveltejs/kit';
function conductor() {
  const { locals } = getRequestEvent();
  if (!locals.user) error(401);
  if (locals.user.role !== 'conductor') error(403);
}
export function DELETE() {
  conductor();
  return new Response();
}
";
    assert_eq!(
        matrix(&[
            ("package.json", r#"{"devDependencies": {"@sveltejs/kit": "2"}}"#),
            ("src/routes/scores/+server.ts", route)
        ]),
        ["DELETE /scores: conductor | conductor: conductor | none"]
    );
}

#[test]
fn a_blueprint_that_a_loader_supplies_still_declares_routes() {
    let page = "from flask_login import login_required\n\n\n@pages.route('/scores', methods=['POST'])\n@login_required\ndef add(): ...\n";
    assert_eq!(matrix(&[("scores.py", page)]), ["POST /scores: login_required | none | none"]);
}

#[test]
fn a_permission_object_knows_the_caller_without_being_told() {
    let app = "\
from flask import Flask
from flask_principal import Permission, RoleNeed
app = Flask(__name__)

class SoloPermission(Permission):
    def __init__(self):
        super().__init__(RoleNeed('soloist'))

@app.post('/solos')
def sing():
    if not SoloPermission().can():
        return 'not yours', 404
    print('la')
    return 'sung'
";
    let rows = matrix(&[("app.py", app)]);
    assert!(!rows[0].ends_with("none | none"), "{rows:?}");
}

#[test]
fn a_function_that_a_cache_forgets_is_not_called() {
    let app = "\
from flask import Flask, abort, session
from flask_caching import Cache
app = Flask(__name__)
class Prompter(Cache): ...
cache = Prompter()

def fees():
    if session['role'] != 'admin': abort(403)

@app.post('/encore')
def encore():
    cache.delete_memoized(fees)
    return 'again'
";
    assert_eq!(matrix(&[("app.py", app)]), ["POST /encore: none | none | none"]);
}
