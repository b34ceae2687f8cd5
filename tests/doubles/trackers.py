"""GitHub Enterprise and Jira on loopback, with their paging, errors and empty bodies."""

import base64
import json
import re
import subprocess
from collections import defaultdict, deque
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.doubles.git_host import PASSWORD, GitHandler, GitHost

LOST = "lost"
"""A fault: the request takes effect, and then its answer is a proxy's empty 502."""
_REVIEW_COMMENTS = r"reviews/(\d+)/comments"


class _Handler(GitHandler):
    def do_GET(self):
        tracker, url = self.server.host, urlsplit(self.path)
        if not url.path.startswith(tracker.API):
            return self._serve_git(tracker)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        path = tracker.decoded(url.path.removeprefix(tracker.API))
        tracker.requests.append((self.command, path, dict(parse_qsl(url.query)), self.headers))
        faults = tracker.faults[self.command]
        fault = faults.popleft() if faults else None
        if fault in (None, LOST):
            reply = tracker.answer(*tracker.requests[-1], body)
        status, content, *headers = (502, None) if fault == LOST else fault or reply
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(b"" if content is None else json.dumps(content).encode())

    do_POST = do_PATCH = do_PUT = do_GET

    def _serve_git(self, tracker):
        given = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        del self.headers["Authorization"]
        if tracker.admits_git(given.partition(":")[2], "receive-pack" in self.path):
            self.headers["Authorization"] = "Basic " + _encoded(f"bot:{PASSWORD}")
        elif tracker.is_private:
            # Where the git host asks everyone to sign in.
            self.path = f"/private{self.path}"
        return GitHandler.do_GET(self)


def _encoded(text):
    return base64.b64encode(text.encode()).decode()


class Tracker(GitHost):
    is_private = False
    decoded = staticmethod(unquote)

    def __init__(self, root):
        super().__init__(root, handler=_Handler)
        self.requests = []
        self.faults = defaultdict(deque)
        """By verb, what the next requests get: `LOST`, or a status, a body and headers."""
        self.comments = []

    def admits_git(self, password, is_push):
        return password == PASSWORD

    def page(self, items, path, query, usual=30):
        size, page = min(int(query.get("per_page", usual)), 100), int(query.get("page", 1))
        later = f'<{self.url}{self.API}{path}?per_page={size}&page={page + 1}>; rel="next"'
        link = {"Link": later} if page * size < len(items) else {}
        return 200, items[(page - 1) * size : page * size], link

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=self.git_folder, capture_output=True, text=True
        )
        return done.stdout


class GitHub(Tracker):
    """One repository, acme/shop, with the issue 7. Its git data is in `root/acme/shop.git`."""

    is_private = False
    API = "/api/v3/"

    def __init__(self, root, report=""):
        super().__init__(root)
        self.git_folder = root / "acme/shop.git"
        self.project = f"{self.url}/acme/shop"
        self.issue = {"html_url": f"{self.project}/issues/7", "title": "Wrong total"}
        self.issue |= {"state": "open", "body": report or None, "user": None}
        self.pulls, self.reviews, self.repositories = [], [], []
        self.permissions = {"maintainer": "write", "triager": "read", "reader": "read"}
        self.variables = {"ROOTWARD_GITHUB_URL": self.url, "ROOTWARD_GITHUB_TOKEN": PASSWORD}

    def admits(self, token):
        return token == PASSWORD

    def answer(self, verb, path, query, headers, body):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.admits(token) and (token or verb != "GET"):
            return 401, {"message": "Bad credentials"}
        if path.startswith("repos/acme/old-name/"):
            moved = f"{self.url}{self.API}{path.replace('old-name', 'shop')}"
            return 301, {"message": "Moved Permanently"}, {"Location": moved}
        match verb, *path.removeprefix("repos/acme/shop").split("/", 3):
            case "GET", "":
                about = {"id": 1, "full_name": "acme/shop", "default_branch": "main"}
                about["private"] = self.is_private
                return 200, about | {"permissions": {"pull": True, "push": True}}
            case "GET", "orgs", "acme", "repos":
                return self.page(self.repositories, path, query)
            case "GET", "search", "issues":
                return 200, {"items": [self.issue] if "is:issue" in query["q"] else []}
            case "GET" | "PATCH", "", "issues", "7":
                self.issue |= body or {}
                return 200, self.issue
            case "GET", "", "issues", "8" if self.pulls:
                return 200, self.pulls[0]
            case "GET", "", "issues", "7" | "8", "comments":
                return self.page(self.comments, path, query)
            case "POST", "", "issues", "7" | "8", "comments":
                self.comments.append(body | {"user": {"login": "bot"}})
                return 201, self.comments[-1]
            case "GET", "", "collaborators", login, "permission" if login in self.permissions:
                return 200, {"permission": self.permissions[login]}
            case "GET", "", "branches", *name if self.git("branch", "--list", "/".join(name)):
                return 200, {"name": "/".join(name)}
            case "GET", "", "pulls":
                return 200, [pull for pull in self.pulls if f"acme:{pull['head']}" == query["head"]]
            case "POST", "", "pulls":
                if not self.git("branch", "--list", body["head"]):
                    return 422, {"message": "Validation Failed", "errors": [{"field": "head"}]}
                number = len(self.pulls) + 8
                about = {"html_url": f"{self.project}/pull/{number}", "number": number}
                self.pulls.append(body | about | {"state": "open"})
                return 201, self.pulls[-1]
            case "GET", "", "pulls", "8", "reviews":
                return self.page(self.reviews, path, query)
            case "GET", "", "pulls", "8", rest if found := re.fullmatch(_REVIEW_COMMENTS, rest):
                return self.page(self.reviews[int(found[1]) - 1]["comments"], path, query)
            case "GET" | "PATCH", "", "pulls", number:
                self.pulls[int(number) - 8] |= body or {}
                return 200, self.pulls[int(number) - 8]
        return 404, {"message": "Not Found"}


class Jira(Tracker):
    """One ticket, APP-12, on Cloud or on Data Center below the context path /jira."""

    PAGE = 50
    security = None

    def __init__(self, root, cloud, description=None):
        super().__init__(root)
        self.cloud, self.description, self.status = cloud, description, "To Do"
        self.site = self.url if cloud else f"{self.url}/jira"
        self.API = urlsplit(self.site).path + "/rest/api/"
        self.variables = {"ROOTWARD_JIRA_URL": self.site, "ROOTWARD_JIRA_TOKEN": PASSWORD}
        self._signed = f"Bearer {PASSWORD}"
        if cloud:
            self.variables["ROOTWARD_JIRA_USER"] = "bot@example.invalid"
            self._signed = "Basic " + _encoded(f"bot@example.invalid:{PASSWORD}")

    def answer(self, verb, path, query, headers, body):
        if path == "2/serverInfo":
            return 200, {"deploymentType": "Cloud" if self.cloud else "Server"}
        if headers.get("Authorization") != self._signed:
            return 401, None
        fields = {"summary": "Wrong total", "status": {"name": self.status}}
        if "security" in query.get("fields", ""):
            fields["security"] = self.security
        issue = {"key": "APP-12", "fields": fields | {"description": self.description}}
        match verb, path.removeprefix("3/" if self.cloud else "2/"):
            case "GET", "issue/APP-12":
                return 200, issue
            case "GET", "issue/APP-12/comment":
                start = int(query["startAt"])
                page = self.comments[start : start + self.PAGE]
                return 200, {"comments": page, "total": len(self.comments), "maxResults": self.PAGE}
            case "POST", "issue/APP-12/comment" if isinstance(body["body"], dict) == self.cloud:
                self.comments.append(body)
                return 201, body
            case "GET", "issue/APP-12/transitions":
                return 200, {
                    "transitions": [{"id": "21", "name": "Start", "to": {"name": "Doing"}}]
                }
            case "POST", "issue/APP-12/transitions" if body == {"transition": {"id": "21"}}:
                self.status = "Doing"
                return 204, None
            case "GET", search if search == ("search/jql" if self.cloud else "search"):
                if re.fullmatch(r'text ~ "[\w ]+" ORDER BY updated DESC', query["jql"]):
                    return 200, {"issues": [issue]}
                return 400, {"errorMessages": ["Error in the JQL Query."], "errors": {}}
        return 404, {"errorMessages": ["Issue does not exist."], "errors": {}}
