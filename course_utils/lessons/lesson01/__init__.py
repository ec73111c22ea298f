"""Lesson 01: Why was the GPU slower?"""
