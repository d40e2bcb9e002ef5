"""The state that the kernel and the browser share, and their messages.

js/src/wire.ts is generated from this folder. Numbers that JSON cannot carry exactly travel as
text. Ids are arbitrary strings, so collections are lists, never objects keyed by id.
"""
