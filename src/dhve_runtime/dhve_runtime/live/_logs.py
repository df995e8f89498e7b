"""Send the nodes' Python log records to ROS."""

import logging
from typing import Any


class RosLogHandler(logging.Handler):
    """Logs through the ROS node of the same name, so that `/rosout` carries it."""

    def __init__(self, fallback: Any) -> None:
        super().__init__()
        self.loggers: dict[str, Any] = {}
        self._fallback = fallback

    def emit(self, record: logging.LogRecord) -> None:
        logger, text = self.loggers.get(record.name, self._fallback), self.format(record)
        # rclpy ties one severity to each line of source.
        if record.levelno >= logging.ERROR:
            logger.error(text)
        elif record.levelno >= logging.WARNING:
            logger.warning(text)
        else:
            logger.info(text)
