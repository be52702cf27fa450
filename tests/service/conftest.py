import json
import subprocess
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from streamstylo.servers import KafkaServer
from streamstylo.servers.jvm import free_port

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="package")
def own_kafka(tmp_path_factory):
    """A broker that tests may stop. It also listens with TLS, with and without SASL, and compacts eagerly."""
    folder = tmp_path_factory.mktemp("kafka")
    key, certificate, keystore = folder / "key.pem", folder / "certificate.pem", folder / "keystore.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    keystore.write_text(key.read_text() + certificate.read_text())
    login = "org.apache.kafka.common.security.{} required {};".format
    server = KafkaServer(
        folder,
        properties={
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificate,
            "ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login("plain.PlainLoginModule", f'user_ann="{PASSWORD}"'),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": login("scram.ScramLoginModule", ""),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login("scram.ScramLoginModule", ""),
            # Kafka's own validator, for unsigned tokens. It ends a connection whose token has expired.
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": login("oauthbearer.OAuthBearerLoginModule", ""),
            "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": 3_600_000,
            "log.cleaner.backoff.ms": 200,
        },
        format_options=[f"--add-scram=SCRAM-SHA-{bits}=[name=ann,password={PASSWORD}]" for bits in (256, 512)],
    )
    sasl, tls = (f"127.0.0.1:{free_port()}" for _ in range(2))
    for name in ("listeners", "advertised.listeners"):
        server.properties[name] += f",SASL_SSL://{sasl},SSL://{tls}"
    server.with_password = {
        "broker": sasl,
        "kafka_ca_file": certificate,
        "kafka_username": "ann",
        "kafka_password": PASSWORD,
    }
    server.with_certificate = {
        "broker": tls,
        "kafka_ca_file": certificate,
        "kafka_cert_file": certificate,
        "kafka_key_file": key,
    }
    with server:
        yield server


@pytest.fixture
def http_server():
    """`http_server(answer)` gives a local URL. `answer(path, headers, body)` gives the status and the JSON."""
    with ExitStack() as stack:

        def start(answer, port=0):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                    status, content = answer(self.path, self.headers, body)
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(json.dumps(content).encode())

                do_GET = do_POST

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", port), Handler))
            Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
