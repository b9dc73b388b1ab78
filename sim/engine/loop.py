"""The one loop that runs every graph."""

from blocks.native import Compiled, Indices, Matrix, Vector, call, vectorised

# A row of the table: what to call, which moves fill its u, and its frame (k, then u, x, p and y).
ADDRESS, FIRST_MOVE, END_MOVE, FRAME = range(4)
COLUMNS = FRAME + 9
IN_PYTHON, RECORD = 0, -1  # in place of an address

STEP, ROW, FIRST_STEP, END_STEP = range(4)  # the cursor


@Compiled
@vectorised()
def walk(
    cursor: Indices,
    table: Indices,
    moves: Indices,
    cells: Vector,
    watched: Indices,
    recorded: Indices,
    draws: Matrix,
    record: Matrix,
) -> None:
    """Go on from the cursor to `END_STEP`, or to a row that needs Python, and leave the cursor there.

    A row needs Python if its block runs there, if its compiled function raised, or if it is the row that
    records and a signal is not finite. `draws` and `record` start at `FIRST_STEP`.
    """
    first_row = cursor[ROW]
    for k in range(cursor[STEP], cursor[END_STEP]):
        sample = k - cursor[FIRST_STEP]
        for i in range(draws.shape[1]):
            cells[i] = draws[sample, i]
        for row in range(first_row, len(table)):
            address = table[row, ADDRESS]
            for move in range(table[row, FIRST_MOVE], table[row, END_MOVE]):
                cells[moves[move, 0]] = cells[moves[move, 1]]
            if address > 0:
                table[row, FRAME] = k
                done = call(address, table, row, FRAME) == 0
            elif address == RECORD:
                done = True
                for i in range(len(watched)):
                    done &= abs(cells[watched[i]]) <= 1.7976931348623157e308
                for i in range(len(recorded)):
                    record[sample, i] = cells[recorded[i]]
            else:
                done = False
            if not done:
                cursor[STEP], cursor[ROW] = k, row
                return
        first_row = 0
    cursor[STEP], cursor[ROW] = cursor[END_STEP], 0
