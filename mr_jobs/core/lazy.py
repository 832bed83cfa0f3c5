"""An attribute that is worked out when it is first read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """functools.cached_property without Python 3.11's lock, which is one for all instances of a class.

        Under it, calls in two threads would take turns, and a process forked during a call would hang.
        """

        def __init__(self, make):
            self.make = make

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.make.__name__, self.make(instance))


__all__ = ["lazy"]
