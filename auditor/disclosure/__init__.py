"""Disclosure control: an audit that can be shared without revealing a small count."""
