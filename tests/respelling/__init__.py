"""Fuzzes the code that reads and splices text, with random soups of characters and with respelled programs.

python -m tests.respelling FIRST_SEED COUNT [COMPILER]
"""
