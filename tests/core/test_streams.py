from dhve_core.messages.streams import (
    FRESH,
    RESTARTED,
    STALE,
    StreamHeader,
    StreamReader,
    read_header,
    write_header,
)
from dhve_core.tick import Tick


def verdicts(*messages):
    reader = StreamReader()
    return reader, [
        read_header(reader, StreamHeader(epoch=epoch, sequence=sequence), Tick(time=time))
        for epoch, sequence, time in messages
    ]


def test_old_and_repeated_messages_are_stale_and_gaps_are_lost():
    reader, seen = verdicts((1, 5, 0), (1, 5, 0), (1, 9, 0), (1, 7, 0))
    assert seen == [RESTARTED, STALE, FRESH, STALE]
    assert (reader.accepted, reader.lost, reader.stale) == (2, 3, 2)


def test_sequence_numbers_wrap():
    writer, header = StreamHeader(sequence=2**32 - 1), StreamHeader()
    write_header(writer, header, Tick())
    reader, seen = verdicts((0, 2**32 - 1, 0), (0, header.sequence, 0), (0, 2**32 - 1, 0))
    assert (seen, reader.lost) == ([RESTARTED, FRESH, STALE], 0)


def test_the_newest_writer_keeps_the_stream_until_it_falls_silent():
    _, seen = verdicts((1, 100, 0), (2, 1, 1), (1, 101, 1.1), (2, 2, 1.2), (1, 900, 9))
    assert seen == [RESTARTED, RESTARTED, STALE, FRESH, RESTARTED]
