# /// script
# dependencies = []
# ///
import mimetypes
import smtplib
import socket
from email.message import EmailMessage

from mcp_box import mcp


@mcp.tool
def use_smtplib(smtp: int):
    message = EmailMessage()
    message["From"] = message["To"] = "tool@example.com"
    message.set_content("Hello")
    with smtplib.SMTP("localhost", smtp) as client:
        refused = client.send_message(message)
    return [refused, socket.getservbyname("smtp"), mimetypes.guess_type("a.pdf")[0]]
