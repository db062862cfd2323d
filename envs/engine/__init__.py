"""The compiled core that runs any game written as `Rules`."""
