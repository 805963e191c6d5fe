"""The action list: the customers to act on first, and why. Its names load on first use, since settings import it."""

lazy from .listing import ActionList, build_action_list
lazy from .settings import ActionListSettings

__all__ = ["ActionList", "ActionListSettings", "build_action_list"]
