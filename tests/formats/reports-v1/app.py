import os
from flask import Flask, request
from flask_login import login_required

app = Flask(__name__)


@app.get('/ping')
@login_required
def ping():
    os.system('ping ' + request.args['host'])
    return 'ok'
