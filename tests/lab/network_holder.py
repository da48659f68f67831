"""Runs inside the lab's network namespace, and hands out sockets that belong to it."""

import fcntl
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def main():
    channel = socket.socket(fileno=sys.stdin.fileno())
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    channel.send(b"!")
    while channel.recv(1):
        with socket.socket() as fresh:
            socket.send_fds(channel, [b"!"], [fresh.fileno()])


if __name__ == "__main__":
    main()
