"""The counters of an instrumented file, and the function that appends them to the profile at exit."""

from collections.abc import Sequence

from polyvec.frontend.tokens import quoted

DEFAULT_PROFILE = "polyvec.profile"


def counter_lines(prefix: str, openings: Sequence[str]) -> list[str]:
    """Library functions get names of our own, so that neither a header nor the file's names can get in the way."""
    p, symbol = prefix, f"{prefix.upper()}SYMBOL"
    counts = quoted('%s, "groups": %lu, "taken": %lu, "agreeing": %lu}\n')
    return f"""\
#define {symbol}_TEXT(prefix, name) __asm__(#prefix name)
#define {symbol}(prefix, name) {symbol}_TEXT(prefix, name)
extern char *{p}getenv(const char *) {symbol}(__USER_LABEL_PREFIX__, "getenv");
extern void *{p}fopen(const char *, const char *) {symbol}(__USER_LABEL_PREFIX__, "fopen");
extern int {p}fprintf(void *, const char *, ...) {symbol}(__USER_LABEL_PREFIX__, "fprintf");
extern int {p}fflush(void *) {symbol}(__USER_LABEL_PREFIX__, "fflush");
extern int {p}fclose(void *) {symbol}(__USER_LABEL_PREFIX__, "fclose");
extern void {p}perror(const char *) {symbol}(__USER_LABEL_PREFIX__, "perror");
static unsigned long {p}counts[{3 * len(openings)}];
__attribute__((__destructor__)) static void {p}write_profile(void)
{{
    static const char *const {p}openings[] = {{
{"".join(f"        {quoted(opening)},{chr(10)}" for opening in openings)}    }};
    const char *{p}path = {p}getenv("POLYVEC_PROFILE") ? {p}getenv("POLYVEC_PROFILE") : "{DEFAULT_PROFILE}";
    void *{p}file = {p}fopen({p}path, "a");
    const unsigned long *{p}own = {p}counts;
    int {p}i;
    for ({p}i = 0; {p}file && {p}i < {len(openings)}; {p}i++, {p}own += 3) {{
        {p}fprintf({p}file, {counts}, {p}openings[{p}i], {p}own[0], {p}own[1], {p}own[2]);
        {p}fflush({p}file); /* Whole lines, in case other processes append too. */
    }}
    if (!{p}file || {p}fclose({p}file)) {p}perror({p}path);
}}""".split("\n")
