"""The origin's vocabulary. A fault is any function of an Exchange; the last few here say when one applies."""

import asyncio
import random

PAGE = b"<!DOCTYPE html>\n<html><head><title>Sorry</title></head><body>Please log in.</body></html>"


def _setting(**values):
    return lambda exchange: vars(exchange).update(values)


def headers(values):
    """A value of None leaves the header out."""
    return lambda exchange: exchange.headers.update(values)


def answer(status, body=b"", extra=None):
    return both(_setting(status=status, body=body), headers(extra or {}))


def page(status=200):
    return answer(status, PAGE, {"Content-Type": "text/html"})


def redirect(location, status=302, extra=None):
    return answer(status, b"", {"Location": location, **(extra or {})})


def raw(data, then="close"):
    return _setting(raw=data, break_how=then)


def version(content):
    return _setting(content=content)


def rate(bytes_per_second):
    return _setting(rate=bytes_per_second)


def delay(seconds):
    return lambda exchange: asyncio.sleep(seconds)


def cut_after(count, how="close"):
    """`how` is close, reset or stall."""
    return _setting(break_after=count, break_how=how)


def both(*faults):
    def apply(exchange):
        for fault in faults:
            fault(exchange)

    return apply


ignore_range = _setting(range=None)
no_ranges = both(ignore_range, headers({"Accept-Ranges": None}))
chunked = _setting(framing="chunked")
no_length = _setting(framing="close")
no_validators = headers({"ETag": None, "Last-Modified": None})
reset = raw(b"", "reset")
hang = raw(b"", "stall")


def shift_range(start=0, end=0):
    """Send, and label rightly, other bytes than were asked for."""

    def apply(exchange):
        if exchange.range and exchange.range[0]:
            first, last = exchange.range
            exchange.range = (max(0, first + start), last and last + end)

    return apply


def cap_range(size):
    def apply(exchange):
        if exchange.range:
            start, end = exchange.range
            exchange.range = (start, min(end or start + size, start + size))

    return apply


def connection_limit(most, fault):
    """Over all of the origin's files."""
    return when(lambda exchange: len(exchange.file.origin.sending) >= most, fault)


def when(condition, fault):
    return lambda exchange: fault(exchange) if condition(exchange) else None


def on(numbers, fault):
    return when(lambda exchange: exchange.number in numbers, fault)


def after(count, fault):
    return when(lambda exchange: exchange.number > count, fault)


def sometimes(chance, fault, seed=0):
    dice = random.Random(seed)
    return when(lambda exchange: dice.random() < chance, fault)


def unless_header(name, value, fault):
    return when(lambda exchange: value not in exchange.request.headers.get(name, ""), fault)


def mid_file(fault):
    """For ranges that do not start at 0."""
    return when(lambda exchange: exchange.asked and exchange.asked[0] > 0, fault)
