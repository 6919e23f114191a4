"""The requests that the page's script makes, for a workbench that a test has started."""

import html
import json
import re
import shlex
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

from plainfit.cli import main


class Client:
    def __init__(self, url):
        self.address = urlsplit(url)
        self.html = self.request("GET", "")[1].decode()

    def request(self, method, route, body=None, headers=(), root=None):
        with closing(HTTPConnection(self.address.netloc, timeout=120)) as connection:
            connection.request(method, (root or self.address.path) + route, body, dict(headers))
            response = connection.getresponse()
            self.headers = response.headers
            return response.status, response.read()

    def shown(self, method, route, body=None):
        """Keep any page that comes back, and return any message."""
        answer = json.loads(self.request(method, route, body)[1])
        self.html = answer.get("html", self.html)
        return answer.get("error")

    def click(self, *at):
        assert not self.shown("GET", f"view?at={'.'.join(map(str, at))}")

    def attempt(self, do, *at, **more):
        action = {"do": do, "revision": self.revision, "at": at, **more}
        return self.shown("POST", "act", json.dumps(action))

    def act(self, do, *at, **more):
        assert (error := self.attempt(do, *at, **more)) is None, error

    def save(self, what):
        status, content = self.request("POST", f"save?as={quote(what)}&revision={self.revision}")
        assert status == 200, content
        return content

    def text(self, pattern):
        return html.unescape(re.sub("<[^>]+>", "", re.search(pattern, self.html, re.DOTALL)[1]))

    @property
    def revision(self):
        return int(self.text(r'data-revision="(\d+)"'))

    @property
    def command(self):
        return self.text(r'id="command-text">(.*?)</pre>')

    @property
    def outline(self):
        return shlex.split(self.command)[-1].strip().split("\n")


def model_from(command, folder):
    """Return the content of the file that a `plainfit fit` command saves."""
    path = folder / "again.json"
    assert main([*shlex.split(command)[1:], "-o", str(path)]) == 0
    return json.loads(path.read_bytes())
