"""Inline PTX to HIP C++.

`statement` reads an `asm` statement, `parser` its PTX, `instructions` say what each means in C++,
`translation` runs them over one statement, and `rewrite` lays the result out in the user's file.
"""
