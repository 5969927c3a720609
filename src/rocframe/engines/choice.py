"""Which engine runs which kind of frame. A cluster's library is imported only when a frame of it comes."""

from typing import Any

from rocframe.engines.interface import Engine
from rocframe.engines.memory import MemoryEngine
from rocframe.errors import needing
from rocframe.frames.kinds import library_of, source_of


def engine_of(frame: Any) -> Engine:
    library = library_of(frame) if type(frame).__name__ == "DataFrame" else None
    if library == "dask":
        with needing("dask", "Working on Dask frames"):
            from rocframe.engines.distributed.dask import DaskFrame
            from rocframe.engines.distributed.engine import DistributedEngine

        return DistributedEngine(DaskFrame(frame))
    if library == "pyspark":
        with needing("spark", "Working on Spark frames"):
            from rocframe.engines.distributed.engine import DistributedEngine
            from rocframe.engines.distributed.spark import SparkFrame

        # The pandas API on Spark wraps a Spark frame.
        return DistributedEngine(SparkFrame(frame.to_spark() if hasattr(type(frame), "to_spark") else frame))
    source = source_of(frame)
    return MemoryEngine(source, source)
