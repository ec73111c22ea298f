"""Lesson 02: Rows or columns?"""
