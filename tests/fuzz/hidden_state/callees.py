"""The functions that a random loop calls. In each text, `$f` stands for the function's name."""

from typing import NamedTuple


class Place(NamedTuple):
    """Somewhere to keep a small number."""

    setup: str
    target: str
    """An expression that can be read and assigned."""
    declaration: str = ""
    parameters: str = ""

    @property
    def is_public(self):
        """Whether the loop's body can spell it too."""
        return not (self.declaration or self.parameters)


PLACES = [
    Place("$f_state = 1", "$f_state", declaration="global $f_state"),
    Place("", "memory[0]", parameters=", memory=[1]"),
    Place("", "memory['n']", parameters=", *, memory={'n': 1}"),
    Place("$f_list = [1]", "$f_list[0]"),
    Place("$f_table = {'a': {'b': [1]}}", "$f_table['a']['b'][0]"),
    Place("$f_queue = collections.deque([1])", "$f_queue[0]"),
    Place("$f_counts = collections.Counter(a=1)", "$f_counts['a']"),
    Place("class $f_class:\n    n = 1", "$f_class.n"),
    Place("def $f_holder(): pass\n$f_holder.n = 1", "$f_holder.n"),
    Place("$f_box = Box(1)", "$f_box.value"),
    Place("$f_slots = Slots(1)", "$f_slots.value"),
    Place("$f_space = types.SimpleNamespace(n=1)", "$f_space.n"),
    Place("$f_module = types.ModuleType('settings')\n$f_module.n = 1", "$f_module.n"),
    Place("$f_local = threading.local()\n$f_local.n = 1", "$f_local.n"),
    Place("$f_partial = functools.partial(int, base=1)", "$f_partial.keywords['base']"),
    Place("$f_bytes = bytearray(b'\\1\\2')", "$f_bytes[0]"),
    Place("$f_view = memoryview(bytearray(b'\\1\\2'))", "$f_view[1]"),
    Place("$f_array = array.array('q', [1, 2])", "$f_array[1]"),
    Place("$f_grid = np.ones((2, 2), int)", "$f_grid[1, 0]"),
    Place("$f_grid = np.ones((2, 2), int)\n$f_column = $f_grid.T[0]", "$f_column[1]"),
    Place("$f_cells = np.array([1, None])", "$f_cells[0]"),
]

# What a function does with its place, `$s`, before it returns a number that depends on it.
HARMLESS_HABITS = ["pass", "before = $s\n$s = x % 5\nx += int($s)\n$s = before"]
HABITS = [
    "$s = ($s + 1) % 100",
    "$s = 1 - $s % 2",
    "$s = x % 3",
    "x += int($s)\n$s = x % 2",
    "if x % 17 == 11:\n    $s = 7",
    "if x % 8 in (3, 4):\n    $s ^= 1",
    "$s = max($s, x % 13)",
]

# Each of these gives a number.
PURE = [
    "def $f(x):\n    return x * 7 % 17",
    "def $f(x):\n    return len(str(x ** 3).strip('1'))",
    "def $f(x):\n    return hashlib.md5(b'%d' % x).digest()[0]",
    "def $f(x):\n    return int(decimal.Decimal(x) / 7 * 3)",
    "def $f(x):\n    return random.Random(x).randrange(20)",
    "def $f(x):\n    random.seed(x)\n    return int(random.gauss(9, 3))",
    "def $f(x):\n    np.random.seed(abs(x) % 99)\n    return int(np.random.normal(9, 3))",
    "def $f(x):\n    return int(np.random.default_rng(abs(x)).integers(20))",
    "def $f(x):\n    print('at', x)\n    return x % 9",
    "def $f(x, file=sys.stderr):\n    if x % 3 == 0:\n        print(x, file=file)\n    return x",
    "def $f(x):\n    os.write(1, b'raw %d ' % x)\n    return x % 4",
    "def $f(x):\n    log.info('at %d', x)\n    return x % 6",
    "def $f(x):\n    return x + log.isEnabledFor(logging.INFO)",
    "def $f(x):\n    warnings.warn(f'kind {x % 3}')\n    return x % 8",
    "def $f(x):\n    return 60 // (x % 23 - 19)",
    "def $f(x):\n    try:\n        return 9 // (x % 4)\n    except Exception:\n        return 0",
    "def $f(x):\n    return sum(Box(i).value for i in range(x % 4))",
    "$f_stack = []\ndef $f(x):\n    $f_stack.append(x)\n    return $f_stack.pop() % 7",
    "@functools.cache\ndef $f_of(k):\n    return k * 3\n$f_of(0), $f_of(1)\n"
    "def $f(x):\n    return $f_of(x % 2)",
]
IMPURE = [
    "def $f_make(n):\n    def $f(x):\n        nonlocal n\n        n ^= 1\n        return x + n\n"
    "    return $f\n$f = $f_make(0)",
    "@functools.lru_cache(2)\ndef $f(x):\n    print('miss', x)\n    return x % 5",
    "@functools.lru_cache(4)\ndef $f_of(k):\n    print('miss')\n    return k\n"
    "def $f(x):\n    y = $f_of(x // 2)\n    $f_of.cache_clear()\n    return y + $f_of(x // 2)",
    "def $f(x, memo={}):\n    return memo.setdefault(x % 6, x)",
    "$f_seen = set()\ndef $f(x):\n    $f_seen.update([x, x * 9, 5])\n    y = next(iter($f_seen))\n"
    "    $f_seen.difference_update([x, x * 9, 5])\n    return y",
    "$f_ids = itertools.count()\ndef $f(x):\n    return next($f_ids) if x % 7 == 5 else x",
    "$f_next = itertools.cycle([1, 2]).__next__\ndef $f(x):\n    return $f_next()",
    "$f_items = (i * i for i in range(9))\ndef $f(x):\n    return next($f_items, x)",
    "$f_text = io.StringIO('abc' * 9)\ndef $f(x):\n    return len($f_text.read(x % 2))",
    "$f_hash = hashlib.md5()\n"
    "def $f(x):\n    $f_hash.update(b'a' * (x % 2))\n    return $f_hash.digest()[0]",
    "def $f(x):\n    return random.randrange(9) if x % 6 == 4 else x",
    "def $f(x):\n    return int(np.random.randint(9)) if x % 6 == 4 else x",
    "$f_rng = random.Random(1)\ndef $f(x):\n    return int($f_rng.gauss(5, 2))",
    "$f_rng = np.random.default_rng(1)\n"
    "def $f(x):\n    return int($f_rng.integers(9, dtype='u4')) if x % 5 == 0 else x",
    "$f_var = contextvars.ContextVar('v', default=0)\n"
    "def $f(x):\n    y = $f_var.get()\n    $f_var.set(x % 2)\n    return y",
    "def $f(x):\n    decimal.getcontext().prec = 28 - 20 * (x % 2)\n    return x",
    "def $f(x):\n    np.seterr(all='ignore' if x % 2 else 'warn')\n    return x",
    "def $f(x):\n    log.setLevel(logging.ERROR if x % 2 else logging.INFO)\n    return x",
    "def $f(x):\n    os.environ['LAST'] = str(x % 2)\n    return x",
    "def $f(x):\n    with open('notes.txt', 'a') as file:\n        return file.write(str(x))",
    "def $f(x):\n    return len(peeked) if x % 5 == 3 else x",
    "$f_size = peeked.__len__\ndef $f(x):\n    return $f_size()",
    "$f_keys = table.keys()\ndef $f(x):\n    return int(x % 7 in $f_keys)",
    "$f_part = grid[1:]\ndef $f(x):\n    return int($f_part.sum()) % 50",
    "def $f(x):\n    return len(repr(stats)) + len(str(vars(box)))",
    "def $f(x):\n    return getattr(stats, 'count', 0) % 9",
    "def $f(x):\n    return copy.copy(box).value % 9",
    "def $f(x):\n    return int('y' in globals())",
    "$f_lists = [], []\ndef $f(x):\n    global out\n    out = $f_lists[x % 2]\n    return x",
    "def $f(x):\n    return globals().get('total', 0) % 9",
]

# Each of these gives an object.
PURE_MAKERS = [
    "def $f(x):\n    return [x, x % 3]",
    "def $f(x):\n    inner = [x]\n    return [inner, inner, SHARED]",
    "def $f(x):\n    return SHARED if x % 3 else [x]",
    "def $f(x):\n    return {'id': x, 'tags': {x, x * 8, 3}}",
    "def $f(x):\n    return Box([x, SHARED])",
    "def $f(x):\n    made = Slots(None)\n    made.value = [made, x]\n    return made",
    "def $f(x):\n    return Point(x, float('nan'))",
    "def $f(x):\n    return fractions.Fraction(x, 6), decimal.Decimal(x) / 3",
    "def $f(x):\n    return collections.Counter(str(x * 111))",
    "def $f(x):\n    return np.arange(6).reshape(2, 3).T * x",
    "$f_rows = np.eye(3)\ndef $f(x):\n    return $f_rows[x % 3]",
    "def $f(x):\n    return bytearray([x % 256])",
    "def $f(x):\n    return re.match('1+', str(x))",
]
IMPURE_MAKERS = [
    "$f_scratch = [0, 0]\ndef $f(x):\n    $f_scratch[0] = x % 2\n    return $f_scratch",
    "$f_scratch = np.zeros(2)\ndef $f(x):\n    $f_scratch[:] = x % 2\n    return $f_scratch[:]",
    "def $f(x):\n    SHARED[0] = x % 2\n    return [x]",
    "$f_last = [None]\ndef $f(x):\n    if $f_last[0]:\n        $f_last[0].append(x)\n"
    "    $f_last[0] = [x] if x % 2 else None\n    return $f_last[0] or [0]",
    "$f_alive = weakref.WeakValueDictionary()\n"
    "def $f(x):\n    $f_alive[x] = made = Box(x)\n    return made",
    "class $f:\n    def __init__(self, x):\n        self.x = x\n"
    "    def __del__(self):\n        print('freed', self.x)\n"
    "    def __repr__(self):\n        return 'thing'",
    "def $f_steps(x):\n    try:\n        yield x\n    finally:\n        print('closed', x)\n"
    "def $f(x):\n    next(steps := $f_steps(x))\n    return [steps]",
    "def $f(x):\n    return lambda: x",
    "def $f(x):\n    return peeked",
]
