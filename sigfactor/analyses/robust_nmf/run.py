run = None  # TO BE WRITTEN
