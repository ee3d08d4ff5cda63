"""Numbers the distinct cells of delimited text without making a Python string of each.

It reads regular rows only, and stops before any other. The `csv` module, whose reading it matches, rewrites
that row as a regular one.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from cells cimport SHORT, Cell, key_of, mixed, moment_in, number_in, skip_ordinary
from common cimport sc_prefetch

import numpy as np

cdef enum:
    # Cells whose slots are fetched from memory together.
    BATCH = 128

cdef struct HashSlot:
    uint64_t key  # 0 while the slot is free
    int64_t code

cdef struct PendingLookup:
    Cell cell
    uint64_t key, place
    int32_t* code


cdef inline bint is_blank(unsigned char byte) noexcept nogil:
    return byte <= c' ' and (byte == c' ' or byte == c'\t' or byte == c'\n')


@cython.final
cdef class _CellDictionary:
    """A hash table from cells to their order of first appearance."""

    cdef uint64_t[:, ::1] slots
    cdef int shift
    cdef uint64_t seed
    # The distinct cells end to end, each closed by a 0, and where each starts.
    cdef unsigned char[::1] store
    cdef int64_t[::1] starts
    cdef int64_t count
    cdef PendingLookup[BATCH] waiting
    cdef int waiting_count

    def __init__(self):
        # Python salts this hash for each process, so no file can be made of labels that collide.
        self.seed = hash("cells") % 2**64
        self.slots, self.shift = np.zeros((4 * BATCH, 2), np.uint64), 65 - int(4 * BATCH).bit_length()
        self.store, self.starts = np.empty(1 << 12, np.uint8), np.zeros(2 * BATCH + 1, np.int64)

    cdef inline uint64_t home(self, uint64_t key) noexcept nogil:
        return mixed(key ^ self.seed) >> self.shift

    cdef inline int ask(self, Cell cell, const char* limit, int32_t* code) except -1 nogil:
        """Have the cell's number written to `code`, by the next `answer` at the latest."""
        cdef PendingLookup* entry = &self.waiting[self.waiting_count]
        entry.cell.text, entry.cell.size = cell.text, cell.size
        entry.code, entry.key = code, key_of(cell, limit, self.seed)
        entry.place = self.home(entry.key)
        sc_prefetch(&self.slots[entry.place, 0])
        self.waiting_count += 1
        return self.answer() if self.waiting_count == BATCH else 0

    cdef int answer(self) except -1 nogil:
        cdef HashSlot* slots = <HashSlot*>&self.slots[0, 0]
        cdef uint64_t mask = self.slots.shape[0] - 1, place
        cdef PendingLookup* entry
        cdef int i
        for i in range(self.waiting_count):
            entry = &self.waiting[i]
            if entry.cell.size > SHORT:
                sc_prefetch(&self.store[self.starts[slots[entry.place].code]])
        for i in range(self.waiting_count):
            entry = &self.waiting[i]
            place = entry.place
            while slots[place].key and not self.holds(slots[place], entry):
                place = (place + 1) & mask
            if not slots[place].key:
                slots[place] = HashSlot(entry.key, self.count)
                self.keep(entry.cell)
            entry.code[0] = <int32_t>slots[place].code
        self.waiting_count = 0
        return self.grow() if self.count + BATCH >= self.starts.shape[0] else 0

    cdef inline bint holds(self, HashSlot slot, PendingLookup* entry) noexcept nogil:
        if slot.key != entry.key:
            return False
        return entry.cell.size <= SHORT or (
            self.starts[slot.code + 1] - self.starts[slot.code] == entry.cell.size + 1
            and memcmp(&self.store[self.starts[slot.code]], entry.cell.text, entry.cell.size) == 0
        )

    cdef int keep(self, Cell cell) except -1 nogil:
        cdef int64_t start = self.starts[self.count], end = start + cell.size
        if end >= self.store.shape[0]:
            with gil:
                self.store = np.concatenate([self.store, np.empty(end, np.uint8)])
        memcpy(&self.store[start], cell.text, cell.size)
        self.store[end] = 0
        self.count += 1
        self.starts[self.count] = end + 1
        return 0

    cdef int grow(self) except -1 with gil:
        """Double the table, so that it is never more than half full."""
        cdef uint64_t[:, ::1] old = self.slots
        cdef uint64_t place, mask = 2 * old.shape[0] - 1
        cdef Py_ssize_t i
        self.slots, self.shift = np.zeros((mask + 1, 2), np.uint64), self.shift - 1
        self.starts = np.concatenate([self.starts, np.empty(old.shape[0] // 2, np.int64)])
        with nogil:
            for i in range(old.shape[0]):
                if old[i, 0]:
                    place = self.home(old[i, 0])
                    while self.slots[place, 0]:
                        place = (place + 1) & mask
                    self.slots[place, 0], self.slots[place, 1] = old[i, 0], old[i, 1]
        return 0


@cython.final
cdef class CsvScanner:
    """Reads `columns` from rows of `width` cells in UTF-8 `data[offset:stop]`, whose lines end in \\n.

    A space as `separator` stands for any run of spaces and tabs. Cells are trimmed. With `numeric_ids`,
    any line that begins with # or % is irregular. If `wary`, so is a quoted cell that could hold whole rows.
    """

    cdef public Py_ssize_t offset
    cdef readonly Py_ssize_t stop, empty_rows
    cdef bytes data
    cdef char separator
    cdef bint numeric_ids, wary
    cdef Py_ssize_t width
    cdef const int64_t[::1] columns
    cdef unsigned char[256] ends_cell
    cdef _CellDictionary dictionary

    def __init__(self, bytes data, offset, stop, str separator, width, columns, numeric_ids, wary):
        self.data, self.offset, self.stop, self.separator = data, offset, stop, ord(separator)
        self.width, self.columns = width, columns
        self.numeric_ids, self.wary = numeric_ids, wary
        for byte in '\0\n"' + (" \t" if separator == " " else separator):
            self.ends_cell[ord(byte)] = True
        self.dictionary = _CellDictionary()

    cdef inline bint holds_row(self, const char* start, const char* end) noexcept nogil:
        cdef Py_ssize_t i, cells = 1
        if memchr(start, c'\n', end - start) == NULL:
            return False
        for i in range(end - start):
            cells += start[i] == self.separator
        return cells >= self.width

    cdef inline bint next_row(self, const char* base, const char* limit, Cell* row) noexcept nogil:
        """Split the next row that is not empty. False at the end, or at an irregular row."""
        cdef const char* at = base + self.offset
        cdef const char* start
        cdef const char* end
        cdef bint spaced = self.separator == c' ', filled
        cdef Py_ssize_t cells
        while at < limit:
            cells = filled = 0
            while True:
                while at[0] == c' ' or (spaced and at[0] == c'\t'):
                    at += 1
                if cells == 0 and (at[0] == c'#' or at[0] == c'%') and (
                    self.numeric_ids or at[1] == c' ' or at[1] == c'\n' or at[1] == at[0]
                ):
                    return False
                if spaced and at[0] == c'\n':
                    break
                if at[0] == c'"':
                    start = at = at + 1
                    while at[0] != c'"' or at[1] == c'"':
                        if at[0] == 0 or (spaced and self.wary and (at[0] == c'\t' or at[0] == c'\n')):
                            return False
                        at = skip_ordinary(at + 1 + (at[0] == c'"'), limit, c'"')
                    end = at
                    at += 1
                    if not self.ends_cell[<unsigned char>at[0]] or (self.wary and self.holds_row(start, end)):
                        return False
                else:
                    start = at
                    at = skip_ordinary(at, limit, self.separator)
                    while not self.ends_cell[<unsigned char>at[0]]:
                        at = skip_ordinary(at + 1, limit, self.separator)
                    end = at
                if at[0] == c'"' or at[0] == 0:
                    return False
                while start < end and is_blank(start[0]):
                    start += 1
                while start < end and is_blank((end - 1)[0]):
                    end -= 1
                if cells < self.width:
                    row[cells].text, row[cells].size = start, end - start
                elif start < end:
                    return False
                cells += 1
                filled |= start < end
                if at[0] == c'\n':
                    break
                at += 1
            if filled and cells < self.width:
                return False
            at += 1
            self.offset = at - base
            if filled:
                return True
            self.empty_rows += 1
        return False

    def scan(self, int32_t[:, ::1] codes, double[:, ::1] values=None, str kind=None, Py_ssize_t beside=-1):
        """Fill rows of `codes` with each cell's place in `texts()`, or −1, and return how many were filled.

        Given `values`, a cell that is plainly a "number", a "time" or a "zoned time", as `kind` says, goes
        there instead, and has the code −1 as an empty cell does. Or, with no `kind`, `values` gets the
        plain numbers in the column `beside`, and NaN for its other cells.
        """
        cdef const char* base = self.data
        cdef const char* limit = base + self.stop
        cdef int64_t[:, ::1] row_memory = np.empty((self.width, 2), np.int64)
        cdef Cell* row = <Cell*>&row_memory[0, 0]
        cdef Cell cell
        cdef Py_ssize_t rows = 0, j
        cdef bint parsed = kind is not None, numeric = kind == "number", zoned = kind == "zoned time"
        if (parsed or beside >= 0) and (values is None or values.shape[0] < codes.shape[0]):
            raise ValueError("values needs a row for each row of codes")
        with nogil:
            while rows < codes.shape[0] and self.next_row(base, limit, row):
                for j in range(self.columns.shape[0]):
                    cell.text, cell.size = row[self.columns[j]].text, row[self.columns[j]].size
                    codes[rows, j] = -1
                    if parsed:
                        values[rows, j] = number_in(cell) if numeric else moment_in(cell, zoned)
                        if values[rows, j] == values[rows, j]:
                            continue
                    if cell.size:
                        self.dictionary.ask(cell, limit, &codes[rows, j])
                if beside >= 0:
                    values[rows, 0] = number_in(row[beside])
                rows += 1
            self.dictionary.answer()
        return rows

    def absorb(self, CsvScanner other, const int32_t[::1] old, int32_t[::1] new):
        """Take in another's distinct cells. Writes to `new` what its codes `old` are here."""
        cdef _CellDictionary theirs = other.dictionary
        cdef int32_t[::1] codes = np.full(theirs.count + 1, -1, np.int32)
        cdef const char* store = <const char*>&theirs.store[0]
        cdef Cell cell
        cdef Py_ssize_t i
        for i in range(theirs.count):
            cell = Cell(store + theirs.starts[i], theirs.starts[i + 1] - theirs.starts[i] - 1)
            self.dictionary.ask(cell, store + theirs.starts[theirs.count], &codes[i + 1])
        self.dictionary.answer()
        for i in range(old.shape[0]):
            new[i] = codes[old[i] + 1]

    def texts(self):
        """The distinct cells, in order of first appearance, each followed by a NUL."""
        stored = np.asarray(self.dictionary.store)[:self.dictionary.starts[self.dictionary.count]]
        return str(stored, "utf-8").replace('""', '"')
