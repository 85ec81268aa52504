"""The commands, and the rewrite that they share.

calls       main, arguments, options, jobs; database and invocation read the build's commands
rewrite     rewrite, then planner and nests, cuda/ and assembly; profiles
reports     report holds the data, which describe, conditions and graphs fill in
polyvec     rewriting; api for Python
explain     explain, excerpts, remedies, patches; pages, drawing and templates/ for HTML
verify      verify; bench and charts; outcomes and proving serve both, and ../drivers runs the loops
cc          cc/
output      files, signals
"""
