"""Reads the rows of a Parquet file."""

from collections.abc import Iterator
from io import SEEK_END
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from streamstylo.errors import BadRecord
from streamstylo.sources.inputs import Input
from streamstylo.sources.streams import CHUNK_BYTES, check_unpacked_size, damaged

BATCH_ROWS = 500  # few, since a value that is stored once can fill every row


def parquet_rows(file: Input) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row as JSON would hold it, with its number."""
    with file.open() as stored:
        size, unpacked, count = stored.seek(0, SEEK_END), 0, 0
        try:
            # Without a buffer size, the library holds each column of a whole row group.
            table = ParquetFile(stored, buffer_size=CHUNK_BYTES, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            declared = sum(group.total_byte_size + group.num_rows * group.num_columns for group in groups)
            check_unpacked_size(declared, size, file.max_unpack_ratio)
            plain = pa.schema([(field.name, _plain_type(field.type)) for field in table.schema_arrow])
            binary = [field.name for field in plain if field.type == pa.binary()]  # as some warehouses write text
            for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
                unpacked += batch.nbytes
                check_unpacked_size(unpacked, size, file.max_unpack_ratio)
                rows = batch.cast(plain, safe=False).to_pylist(maps_as_pydicts="lossy")
                for row in msgspec.to_builtins(rows, builtin_types=[bytes], str_keys=True):
                    count += 1
                    yield count, row | {name: (row[name] or b"").decode(errors="replace") for name in binary}
        except BadRecord:
            raise
        except (pa.ArrowException, OSError, ValueError, TypeError, OverflowError) as error:
            raise damaged(error) from None


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """Times become UTC without nanoseconds, which Python lacks, at any depth."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_plain_type(kind.value_type))
    return pa.timestamp("us") if pa.types.is_timestamp(kind) else kind
