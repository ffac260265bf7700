//! A Flask application of twenty routes, shared by the tests of the draft and of its check.

use crate::console::GUARDS;
use crate::support::Project;

const APP: &str = "\
from flask import Flask
from shop import admin, orders, pages, reviews

app = Flask(__name__)
app.register_blueprint(admin.routes, url_prefix='/admin')
app.register_blueprint(orders.routes, url_prefix='/orders')
app.register_blueprint(pages.routes)
app.register_blueprint(reviews.routes, url_prefix='/reviews')
";

const STORE: &str = "\
import sqlite3

db = sqlite3.connect('shop.db')


def orders_named(name):
    return db.execute(\"SELECT * FROM orders WHERE name = '\" + name + \"'\").fetchall()
";

pub const IMPORTS: &str = "\
import requests
from flask import Blueprint, request
from guards import operator_only, signed_in
from shop.store import db, orders_named

routes = Blueprint(__name__, __name__)
";

pub fn handler(name: &str, guard: &str, body: &str) -> String {
    let guard = if guard.is_empty() { String::new() } else { format!("@{guard}\n") };
    format!("\n\n@routes.get('/{name}')\n{guard}def {name}():\n    {body}\n    return 'ok'\n")
}

pub fn router(names: &str, guard: &str, table: &str) -> String {
    let body = format!("db.execute('SELECT count(*) FROM {table}')");
    format!("{IMPORTS}{}", names.split(' ').map(|name| handler(name, guard, &body)).collect::<String>())
}

/// Published, with the hook installed. `GET /orders/find` has an SQL injection, whose sink is in `shop/store.py`.
pub fn shop() -> Project {
    let orders = router("open late paid sent", "signed_in", "orders")
        + &handler("find", "signed_in", "orders_named(request.args['name'])")
        + &handler("rates", "signed_in", "requests.get('https://me:hidden@api.rates.example/latest')");
    Project::published(&[
        ("app.py", APP),
        ("guards.py", GUARDS),
        ("shop/__init__.py", ""),
        ("shop/store.py", STORE),
        ("shop/admin.py", &router("totals staff stock taxes queue", "operator_only", "accounts")),
        ("shop/orders.py", &orders),
        ("shop/pages.py", &router("login about health terms", "", "texts")),
        (
            "shop/reviews.py",
            &(router("best worst newest oldest", "signed_in", "reviews") + &handler("stars", "", "pass")),
        ),
    ])
}

/// The same with its draft published too.
pub fn drafted_shop() -> Project {
    let project = shop();
    project.bugb_line("model init --write").expect_status(0);
    project.publish(&[]);
    project
}
