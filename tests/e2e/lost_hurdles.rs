//! A call that could refuse the caller leaves a route, or a guard is declared where it never runs.

use crate::support::{Project, Run};

const DJANGO: &str = "\
from django.contrib.auth.decorators import login_required
from django.contrib.auth.mixins import PermissionRequiredMixin
from django.db import models
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.generic import ListView

class Kiln(models.Model): ...

def lately_confirmed(view):
    def wrapper(request, **kwargs):
        if request.session.get('step') == 'done':
            return view(request, **kwargs)
        return render(request, 'again.html')
    return wrapper

@login_required
@lately_confirmed
def cool(request, pk):
    get_object_or_404(Kiln, pk=pk, potter=request.user).delete()

class Kilns(PermissionRequiredMixin, ListView):
    model = Kiln

urlpatterns = [path('kilns/<pk>/cool', cool), path('kilns', Kilns.as_view())]
";

const EXPRESS: &str = "\
const app = require('express')();
const db = new (require('@prisma/client').PrismaClient)();
const rules = require('rules');

function signedIn(req, res, next) {
  if (!req.session.userId) return res.sendStatus(401);
  next();
}
async function ensureMayFire(req) {
  if ((await rules.current()).closed) throw new rules.Forbidden();
}
async function fire(req, res) {
  await ensureMayFire(req);
  await db.kiln.updateMany({ data: { hot: true } });
  res.json({});
}
app.post('/kilns/fire', signedIn, fire);
";

fn pushed(path: &str, text: &str, edits: &[(&str, &str)]) -> (Project, Run) {
    let project = Project::published(&[(path, text)]);
    edits.iter().for_each(|(old, new)| project.edit(path, old, new));
    project.commit(&[]);
    let run = project.push();
    (project, run)
}

#[test]
fn a_login_that_goes_stops_although_an_object_check_remains() {
    pushed("urls.py", DJANGO, &[("@login_required\n", "")]).1.expect_stopped().expect_text("login_required");
}

#[test]
fn so_does_a_layer_or_a_call_that_is_not_understood() {
    pushed("urls.py", DJANGO, &[("@lately_confirmed\n", "")]).1.expect_stopped().expect_text("`lately_confirmed`");
    pushed("app.js", EXPRESS, &[("  await ensureMayFire(req);\n", "")]).1.expect_stopped().expect_text("ensureMayFire");
}

#[test]
fn so_does_a_mixin_of_a_view_with_no_code() {
    pushed("urls.py", DJANGO, &[("Kilns(PermissionRequiredMixin, ", "Kilns(")]).1.expect_stopped();
}

#[test]
fn neither_a_new_path_nor_harmless_middleware_excuses_it() {
    let edit = ("app.post('/kilns/fire', signedIn,", "app.use(require('cors')());\napp.post('/ovens/heat',");
    pushed("app.js", EXPRESS, &[edit]).1.expect_stopped().expect_text("POST /ovens/heat no longer");
}

#[test]
fn a_guard_that_is_renamed_moved_repeated_or_only_reworded_is_not_lost() {
    let moved = [("app.post('/kilns/fire', signedIn,", "app.use(signedIn);\napp.post('/kilns/fire',")];
    let renamed = [("ensureMayFire", "checkAccess"), ("ensureMayFire", "checkAccess")];
    let reworded = [(
        "if ((await rules.current()).closed) throw new rules.Forbidden();",
        "const shut = (await rules.current()).closed;\n  if (shut) { await db.log.create({ data: {} }); throw new rules.Forbidden(); }",
    )];
    for edits in [&moved[..], &renamed, &reworded] {
        pushed("app.js", EXPRESS, edits).1.expect_status(0);
    }
    let twice = EXPRESS.replace("app.post(", "app.use(require('passport').authenticate('bearer'));\napp.post(");
    pushed("app.js", &twice, &[("', signedIn,", "',")]).1.expect_status(0);
}

#[test]
fn the_trace_of_a_check_that_is_not_awaited_ends_on_it() {
    let (project, run) = pushed("app.js", EXPRESS, &[("await ensureMayFire", "ensureMayFire")]);
    run.expect_stopped();
    let stopping = project.stopping();
    assert_eq!(stopping[0]["verdict"]["trace"].as_array().unwrap().last().unwrap()["line"], 13);
}

#[test]
fn a_guard_that_never_runs_is_reported_with_no_base() {
    let flask = "\
from flask import Flask
from flask_login import login_required
app = Flask(__name__)

@login_required
@app.post('/fire')
def fire():
    return 'hot'
";
    let fastapi = "\
from fastapi import Depends, FastAPI, HTTPException, Request
app = FastAPI()

def holding(role='admin'):
    def check(request: Request):
        if request.user.role != role:
            raise HTTPException(403)
    return check

@app.post('/fire', dependencies=[Depends(holding)])
def fire(): ...
";
    let nest = "\
import { Controller, Post, SetMetadata, UseGuards } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
class Ranks {
  constructor(private reflector: Reflector) {}
  canActivate(context) {
    return this.reflector.get('roles', context.getHandler()).includes(context.switchToHttp().getRequest().user.role);
  }
}
@Controller('kilns')
class Kilns {
  @Post('cool') @UseGuards(Ranks) @SetMetadata('roles', ['admin']) cool() {}
  @Post('fire') @SetMetadata('roles', ['admin']) fire() {}
}
";
    let made = nest
        .replace("class Ranks {", "const Roles = Reflector.createDecorator();\nclass Ranks {")
        .replace("get('roles'", "get(Roles")
        .replace("@SetMetadata('roles', ", "@Roles(");
    let plain = "\
from django.urls import path
from rest_framework.decorators import permission_classes
from rest_framework.permissions import IsAuthenticated

@permission_classes([IsAuthenticated])
def fire(request): ...

urlpatterns = [path('fire', fire)]
";
    let mixin = DJANGO.replace("PermissionRequiredMixin, ListView", "ListView, PermissionRequiredMixin");
    for (path, text, problem) in [
        ("app.py", flask, "stands above the decorator"),
        ("app.py", fastapi, "given in its place"),
        ("app.ts", nest, "POST /kilns/fire is only a mark"),
        ("app.ts", &made, "POST /kilns/fire is only a mark"),
        ("urls.py", plain, "another kind of view"),
        ("urls.py", &mixin, "after the view's base class"),
        ("app.js", &EXPRESS.replace("signedIn, fire)", "fire, signedIn)"), "after the function that answers"),
    ] {
        let project = Project::folder();
        project.write(path, text);
        project.bugb(&["triage"]).expect_status(1);
        let findings = project.stopping();
        assert!(findings.len() == 1 && findings[0]["message"].as_str().unwrap().contains(problem), "{findings:#?}");
    }
}

#[test]
fn a_decorator_that_only_documents_the_route_stands_in_for_no_guard() {
    let controller = "\
import { Controller, Delete, UseGuards } from '@nestjs/common';
import { AuthGuard } from '@nestjs/passport';
import { ApiBearerAuth } from '@nestjs/swagger';
import { rm } from 'fs/promises';

@ApiBearerAuth()
@UseGuards(AuthGuard('jwt'))
@Controller('kilns')
export class Kilns {
  @Delete('log')
  clear() {
    return rm('firing.log');
  }
}
";
    let lost = pushed("kilns.ts", controller, &[("@UseGuards(AuthGuard('jwt'))\n", "")]);
    lost.1.expect_stopped().expect_text("no longer asks who the caller is");
    assert_eq!(pushed("kilns.ts", controller, &[("@ApiBearerAuth()\n", "")]).1.status, 0);
}

#[test]
fn a_login_is_not_kept_by_a_test_that_only_reads_the_caller_or_by_one_on_another_path() {
    let views = "\
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.urls import path
from .models import Kiln

@login_required
def overview(request): ...

@login_required  # taken out
def fire(request):
    BODY
    Kiln.objects.update(is_hot=True)

urlpatterns = [path('fire', fire)]
";
    for body in [
        "if request.GET['pin'] == '': return overview(request)",
        "if not request.user.check_password(request.POST['password']): raise PermissionDenied",
    ] {
        let (_, run) = pushed("urls.py", &views.replace("BODY", body), &[("@login_required  # taken out\n", "")]);
        run.expect_status(1);
    }
}
