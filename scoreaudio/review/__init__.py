"""Ways to see and hear whether labels are right: pages for a dataset, a picture and a sonification for one pair."""

from scoreaudio.review.picture import check_picture_path, write_picture
from scoreaudio.review.reporting import Report, report
from scoreaudio.review.sonification import check_sonification_path, write_sonification

__all__ = ["Report", "check_picture_path", "check_sonification_path", "report", "write_picture", "write_sonification"]
