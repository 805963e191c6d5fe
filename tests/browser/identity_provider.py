"""A minimal OIDC provider on loopback. Its sign-in page accepts any user name."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        self.environment = {
            "PONKAN_OIDC_METADATA_URL": f"{self.url}/metadata",
            "PONKAN_OIDC_CLIENT_ID": "ponkan",
            "PONKAN_OIDC_CLIENT_SECRET": "secret",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, path = self.server.url, urlsplit(self.path).path
        if path == "/metadata":
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            self.send_content({"issuer": url} | {name: f"{url}/{endpoint}" for name, endpoint in endpoints.items()})
        elif path == "/keys":
            self.send_content({"keys": [self.server.key.as_dict(private=False)]})
        else:
            self.send_content('<form method="post"><input name="user"></form>')

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/token":
            now, key = int(time.time()), self.server.key
            claims = json.loads(form["code"]) | {"iss": self.server.url, "aud": "ponkan", "iat": now, "exp": now + 600}
            token = jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key)
            self.send_content({"access_token": "unused", "token_type": "Bearer", "id_token": token})
        else:
            query = dict(parse_qsl(urlsplit(self.path).query))
            redirect_query = {
                "code": json.dumps({"sub": form["user"], "nonce": query["nonce"]}),
                "state": query["state"],
            }
            self.send_response(303)
            self.send_header("Location", f"{query['redirect_uri']}?{urlencode(redirect_query)}")
            self.end_headers()

    def send_content(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if isinstance(content, str) else "application/json")
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    def log_message(self, *arguments):
        pass
