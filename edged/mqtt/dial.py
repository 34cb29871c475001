"""Open one paho connection, and say plainly why when that fails."""

import socket
import ssl
from dataclasses import dataclass
from typing import Any

from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edged.config.mqtt import MqttConfig
from edged.mqtt.client import BufferedClient

# Brokers drop messages in silence once their window and queue are full, so a burst has to wait
# here, where it is bounded in bytes and counted.
RECEIVE_MAXIMUM = 65535


@dataclass(frozen=True)
class Identity:
    """Who connects. The broker queues messages for a `durable` client while it is away."""

    client_id: str
    durable: bool = False
    will: tuple[str, str] | None = None  # A topic, and the text to leave retained on it.


def dial(config: MqttConfig, identity: Identity, protocol: MQTTProtocolVersion) -> BufferedClient:
    """Connect the socket and queue CONNECT. The caller drives the client's loop."""
    is_v5 = protocol == MQTTProtocolVersion.MQTTv5
    over_websocket = config.parts.scheme.startswith("ws")
    client = BufferedClient(
        CallbackAPIVersion.VERSION2,
        client_id=identity.client_id,
        clean_session=None if is_v5 else not identity.durable,
        protocol=protocol,
        transport="websockets" if over_websocket else "tcp",
        reconnect_on_failure=False,
        manual_ack=True,
    )
    client.max_inflight_messages_set(0 if is_v5 else 20)
    client.on_socket_open = _send_without_delay
    username, password = config.login
    if username:
        client.username_pw_set(username, password)
    if over_websocket:
        client.ws_set_options(path=config.parts.path or "/mqtt")
    if config.uses_tls:
        client.tls_set_context(_tls_context(config))
    if identity.will:
        client.will_set(*identity.will, qos=1, retain=True)

    host, keepalive = config.parts.hostname or "", int(config.keepalive)
    if is_v5:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        properties.SessionExpiryInterval = int(config.session_expiry) if identity.durable else 0
        client.connect(
            host, config.port, keepalive, clean_start=not identity.durable, properties=properties
        )
    else:
        client.connect(host, config.port, keepalive)
    return client


def _send_without_delay(_client: object, _data: object, opened: Any) -> None:
    # paho's WebSocket wrapper does not pass setsockopt on to its socket.
    getattr(opened, "_socket", opened).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=config.ca_file)
    if config.cert_file:
        # An empty password makes an encrypted key fail, where OpenSSL would prompt for ever.
        context.load_cert_chain(config.cert_file, config.key_file, password="")
    return context


def explain_failure(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate was not accepted ({error.verify_message}); set mqtt.ca_file to the"
            " authority that signed it, and use the host name that it was issued for"
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or error}); check the port and the certificate files"
    if isinstance(error, socket.gaierror):
        return "its host name is not known; check mqtt.url"
    return f"{error}; check mqtt.url and that the broker is running"


def explain_refusal(reason: str) -> str:
    if reason in ("Not authorized", "Bad user name or password"):
        return f"it refused the login ({reason}); check mqtt.username and mqtt.password"
    return f"it refused the connection ({reason}); see the broker's log"
